// The live page. Names come from clients, so they only ever become text nodes.

/**
 * @typedef {{Text: string, Commands: string[] | null, Shell: string, Placeholder: string, Fill: string}} Step
 * @typedef {{Title: string, Subject: string, When: string, Evidence: string, Steps: Step[] | null}} Advice
 * @typedef {{At: string, Reads: number, Loads: number}} Point
 * @typedef {{DB: number, Name: string}} Named
 * @typedef {Named & {Value: number}} Key
 * @typedef {Named & {Options: string, State: string, Running: number, MaxLoads: number, Granted: number, Kept: number}} Guard
 * @typedef {Named & {State: string, Items: number, Capacity: number}} Filter
 * @typedef {Named & {State: string, Lag: number}} Feed
 * @typedef {{Name: string, Bytes: number}} Share
 * @typedef {{Addr: string, Role: string, Self: boolean, Lag: number}} Member
 * @typedef {object} Live
 * @property {string[]} Verdict
 * @property {number} Answered
 * @property {number} Reads
 * @property {number} Loads
 * @property {number} HitRate
 * @property {number} Held
 * @property {number} Kept
 * @property {number} Keys
 * @property {number} Tags
 * @property {number} TagChanges
 * @property {number} Used
 * @property {number} MaxMemory
 * @property {string} RedisCLI
 * @property {boolean} NeedsLogin
 * @property {Point[]} Points
 * @property {Member[]} Nodes
 * @property {Advice[] | null} Incidents
 * @property {Advice[] | null} Warnings
 * @property {Advice[] | null} Earlier
 * @property {Key[] | null} Hot
 * @property {Key[] | null} Running
 * @property {Guard[] | null} Guards
 * @property {Filter[] | null} Filters
 * @property {number} MoreGuards
 * @property {number} MoreFilters
 * @property {Feed[] | null} Feeds
 * @property {Share[] | null} Unevictable
 * @typedef {Node | string} Content
 */

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;
const brief = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }).format;
const percent = new Intl.NumberFormat("en", { style: "percent", maximumFractionDigits: 1 }).format;
const time = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium", timeZone: "UTC" }).format;

/** The command that was copied last. */
let copied = "";
/** When the figures were fetched, or 0. */
let fetchedAt = 0;

/** @type {(id: string) => HTMLElement} */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(spec: string, ...content: Content[]) => HTMLElement} */
function html(spec, ...content) {
  const [name = "", ...classes] = spec.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes);
  element.append(...content);
  return element;
}

/** @type {(name: string, attributes: Record<string, string | number>, text?: string) => Element} */
function svg(name, attributes, text = "") {
  const element = document.createElementNS(String(byId("chart").namespaceURI), name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, String(value));
  element.append(text);
  return element;
}

/**
 * Makes one element like another by changing only what differs, so that a selection
 * and the focus stay, and a screen reader hears only news.
 * @type {(old: Node, content: Node[]) => void}
 */
function patch(old, content) {
  content.forEach((node, i) => {
    const child = old.childNodes[i];
    if (!child) old.appendChild(node);
    else if (child.cloneNode().isEqualNode(node.cloneNode())) patch(child, [...node.childNodes]);
    else child.replaceWith(node);
  });
  while (old.childNodes.length > content.length) old.lastChild?.remove();
}

/** @type {(id: string, text: string) => void} */
const say = (id, text) => patch(byId(id), text ? [new Text(text)] : []);

/** @type {<T>(id: string, rows: T[] | null, empty: string, titles: string[], cells: (row: T) => Content[], more?: number) => void} */
function table(id, rows, empty, titles, cells, more = 0) {
  /** @type {(content: Content, column: number) => HTMLElement} */
  function cell(content, column) {
    const element = html("td", content);
    element.dataset.title = titles[column];
    return element;
  }
  const head = html("tr", ...titles.map((title) => html("th", title)));
  const body = (rows ?? []).map((row) => html("tr", ...cells(row).map(cell)));
  patch(byId(id), [body.length ? html("table", head, ...body) : html("p.quiet", empty), html("p.quiet", more ? `${whole(more)} more` : "")]);
}

/** @type {(named: Named, detail?: string) => Content} */
function nameOf({ DB, Name }, detail = "") {
  return html("span", html("code", Name), DB ? html("span.quiet", ` db ${DB}`) : "", detail && html("small", detail));
}

/** @type {(text: string, share: number) => Content} */
function withBar(text, share) {
  const bar = html("span.bar");
  bar.style.setProperty("--share", `${100 * share}%`);
  return html("span", text, bar);
}

/** @type {(step: Step, live: Live) => Content} */
function command({ Commands, Shell, Placeholder, Fill }, live) {
  const text = Shell || Commands?.join("\n");
  if (!text) return "";
  const shell = live.NeedsLogin ? "In a shell, with CORRAL_PASSWORD set" : "In a shell";
  const reader = Shell ? html("span", shell) : html("span", "In ", html("code", live.RedisCLI));
  return html(
    "figure",
    html("figcaption", reader, html("button", text === copied ? "Copied" : "Copy")),
    html("pre", text.slice(0, text.length - Placeholder.length), Placeholder && html("mark", Placeholder)),
    Placeholder && html("p.quiet", `Replace ${Placeholder} with ${Fill}.`),
  );
}

/** @type {(event: MouseEvent) => void} */
function copy({ target }) {
  const figure = /** @type {Element} */ (target).closest("button, pre")?.closest("figure");
  const [pre, button] = [figure?.querySelector("pre"), figure?.querySelector("button")];
  if (!pre || !button) return;
  getSelection()?.selectAllChildren(pre);
  // Browsers keep navigator.clipboard from a page that comes over plain HTTP.
  if (!document.execCommand("copy")) return;
  copied = pre.innerText;
  button.textContent = "Copied";
}

/** @type {(all: Advice[] | null, tone: string, live: Live) => HTMLElement[]} */
function cards(all, tone, live) {
  return (all ?? []).map(({ Title, Subject, When, Evidence, Steps }) => {
    const what = html("div", html("h3", html("span.tag", Title), " ", Subject), html("p", `${Evidence}.`), html("p.quiet", When));
    const steps = (Steps ?? []).map((step) => html("li", step.Text, command(step, live)));
    return html(`article.${tone}`, what, html("ol", ...steps));
  });
}

/** @type {(bytes: number) => string} */
function size(bytes) {
  const power = Math.floor(Math.log2(Math.max(bytes, 1)) / 10);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @type {(n: number, noun: string) => string} */
const count = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;

/** @type {(verdict: string, tone: string) => void} */
function announce(verdict, tone) {
  document.title = `Corral: ${verdict}`;
  byId("summary").className = tone;
  say("verdict", verdict);
}

/** @type {(live: Live) => void} */
function showVerdict(live) {
  if (live.Verdict[0] !== "healthy") announce(live.Verdict.join(", "), "bad");
  else if (live.Warnings?.length) announce(`healthy, with ${count(live.Warnings.length, "warning")}`, "warn");
  else announce("healthy", "good");
  patch(byId("figures"), Object.entries({
    "Keys read/s": whole(live.Reads),
    "Hit rate": live.Reads ? percent(live.HitRate) : "–",
    "Origin loads/s": whole(live.Loads),
    "Held reads/s": whole(live.Held),
    "Queries kept, this node": whole(live.Kept),
    "Keys": whole(live.Keys),
    "Tags": whole(live.Tags) + (live.TagChanges ? `, ${brief(live.TagChanges)} changed/s` : ""),
    [live.MaxMemory ? `Memory, of ${size(live.MaxMemory)}` : "Memory"]: size(live.Used),
  }).map(([title, value]) => html("div", html("dt", title), html("dd", value))));
}

/** @type {(live: Live) => void} */
function showAdvice(live) {
  patch(byId("advice"), [...cards(live.Incidents, "bad", live), ...cards(live.Warnings, "warn", live)]);
  patch(byId("earlier"), live.Earlier ? cards(live.Earlier, "past", live) : [html("p.quiet", "None since this node started.")]);
  say("recalled", live.Earlier ? count(live.Earlier.length, "earlier incident") : "");
  say("try", live.RedisCLI);
  byId("start").hidden = live.Keys > 0 || live.Verdict[0] !== "healthy" || live.Points.some((p) => p.Reads > 0);
}

/** @type {(live: Live) => void} */
function showTables(live) {
  /** @type {Record<string, string>} */
  const tones = { leader: ".good", complete: ".good", current: ".good", follower: "", joining: ".warn", "catching up": ".warn", "budget spent": ".warn", ready: "" };
  const tag = (/** @type {string} */ state) => html(`span.tag${tones[state] ?? ".bad"}`, state);
  const hottest = live.Hot?.[0]?.Value ?? 1;
  table("hot", live.Hot, "Nothing was read in the last 3 seconds.", ["Key", "Reads/s, last 3 s"], (k) => [nameOf(k), withBar(brief(k.Value), k.Value / hottest)]);
  table("running", live.Running, "No caller holds a lock.", ["Key", "Running for"], (k) => [nameOf(k), `${whole(k.Value)} ms`]);
  table("nodes", live.Nodes, "", ["Address", "Lag", "Role"], (n) =>
    [html("span", html("code", n.Addr), html("small", n.Self ? "this node" : "")), whole(n.Lag), tag(n.Role)]);
  table("guards", live.Guards, "None. GUARD.SET makes one.", ["Prefix", "Running", "Loads", "Queries kept, this node", "State"], (g) =>
    [nameOf(g, g.Options), g.MaxLoads ? `${g.Running} of ${g.MaxLoads}` : "–", brief(g.Granted), whole(g.Kept), tag(g.State)], live.MoreGuards);
  table("unevictable", live.Unevictable, "None.", ["Keys", "About"], (s) => [s.Name, withBar(size(s.Bytes), s.Bytes / live.Used)]);
  table("filters", live.Filters, "None. corral bloom load makes one.", ["Name", "Items", "State"], (f) =>
    [nameOf(f), withBar(brief(f.Items), f.Items / (f.Capacity || 1)), tag(f.State)], live.MoreFilters);
  table("feeds", live.Feeds, "None. corral feed keeps the cache right as your database changes.", ["Name", "Lag", "State"], (f) =>
    [nameOf(f), `${brief(f.Lag / 1000)} s`, tag(f.State)]);
}

/** @type {(points: Point[]) => void} */
function showChart(points) {
  const chart = byId("chart");
  const [left, top, right, bottom] = [42, 8, chart.clientWidth - 2, chart.clientHeight - 20];
  const end = Date.parse(points.at(-1)?.At ?? "");
  const span = Math.max(end - Date.parse(points[0]?.At ?? ""), 30_000);
  const most = Math.max(4, ...points.map((p) => p.Reads)) / 4;
  const unit = 10 ** Math.floor(Math.log10(most));
  const step = unit * ([1, 1.5, 2, 3, 5].find((n) => n * unit >= most) ?? 10);
  const x = (/** @type {number} */ at) => right - ((end - at) / span) * (right - left);
  const y = (/** @type {number} */ rate) => bottom - (rate / (4 * step)) * (bottom - top);

  const grid = [0, 1, 2, 3, 4].flatMap((i) => [
    svg("line", { x1: left, x2: right, y1: y(i * step), y2: y(i * step) }),
    svg("text", { x: left - 8, y: y(i * step) + 4, "text-anchor": "end" }, brief(i * step)),
  ]);
  const times = ["start", "middle", "end"].map((anchor, i) => {
    const at = end - span + (i * span) / 2;
    return svg("text", { x: x(at), y: bottom + 16, "text-anchor": anchor }, time(at) + (i === 2 ? " UTC" : ""));
  });
  const series = /** @type {const} */ (["Reads", "Loads"]).flatMap((field) => {
    const line = points.map((p) => `${x(Date.parse(p.At))},${y(p[field])}`).join(" ");
    const area = `${x(Date.parse(points[0]?.At ?? ""))},${bottom} ${line} ${right},${bottom}`;
    return [svg("polygon", { class: field.toLowerCase(), points: area }), svg("polyline", { class: field.toLowerCase(), points: line })];
  });
  chart.replaceChildren(...grid, ...times, ...series);
}

/** @type {(live: Live) => void} */
function show(live) {
  fetchedAt = Date.now();
  document.body.className = "";
  byId("notice").hidden = true;
  say("link", `${live.Answered} of ${count(live.Nodes.length, "node")} reporting`);
  showVerdict(live);
  showAdvice(live);
  showTables(live);
  showChart(live.Points);
}

/** @type {(verdict: string, notice: string) => void} */
function showLoss(verdict, notice) {
  const age = fetchedAt ? ` The figures are from ${time(fetchedAt)} UTC, ${whole((Date.now() - fetchedAt) / 1000)} s ago.` : "";
  document.body.className = "lost";
  byId("notice").hidden = false;
  say("notice", notice + age);
  say("link", "");
  announce(verdict, "bad");
}

/** Returns the figures, "refused" if the login is no longer good, or "silent". */
async function ask() {
  try {
    // Unlike the page's own address, this one has no password in it, which fetch refuses.
    const url = new URL("live.json", location.origin + location.pathname);
    const response = await fetch(url, { headers: { "X-Requested-With": "fetch" }, signal: AbortSignal.timeout(5000) });
    if (response.status === 401 || response.status === 403) return "refused";
    return response.ok ? /** @type {Live} */ (await response.json()) : "silent";
  } catch {
    return "silent";
  }
}

// It polls in the background too, where the title is all that shows. A refused password is not tried again.
async function poll() {
  const answer = await ask();
  if (answer === "refused") {
    setInterval(showLoss, 1000, "signed out", "The password or the user's rights have changed. Reload the page to sign in.");
    return;
  }
  setTimeout(poll, 1000);
  if (answer === "silent") showLoss("no answer", "This node does not answer. Open this page on another node.");
  else show(answer);
}

document.addEventListener("click", copy);
await poll();
