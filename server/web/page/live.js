// The live page. Names come from clients, so they only ever become text nodes.

/**
 * @typedef {{Text: string, Commands: string[] | null, Shell: string}} Step
 * @typedef {{Title: string, Subject: string, When: string, Evidence: string, Steps: Step[] | null}} Advice
 * @typedef {{At: string, Reads: number, Loads: number}} Point
 * @typedef {{DB: number, Name: string}} Named
 * @typedef {Named & {Value: number}} Key
 * @typedef {Named & {Options: string, Running: number, MaxLoads: number, Granted: number, Open: boolean}} Guard
 * @typedef {Named & {State: string, Items: number, Capacity: number}} Filter
 * @typedef {{Addr: string, Role: string, Self: boolean, Lag: number}} Member
 * @typedef {object} Live
 * @property {string[]} Verdict
 * @property {number} Answered
 * @property {number} Reads
 * @property {number} Loads
 * @property {number} HitRate
 * @property {number} Keys
 * @property {number} Used
 * @property {number} MaxMemory
 * @property {Point[]} Points
 * @property {Member[]} Nodes
 * @property {Advice[] | null} Incidents
 * @property {Advice[] | null} Warnings
 * @property {Advice[] | null} Earlier
 * @property {Key[] | null} Hot
 * @property {Key[] | null} Running
 * @property {Guard[] | null} Guards
 * @property {Filter[] | null} Filters
 * @typedef {Node | string} Content
 */

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;
const brief = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }).format;
const percent = new Intl.NumberFormat("en", { style: "percent", maximumFractionDigits: 1 }).format;
const time = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium", timeZone: "UTC" }).format;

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
 * Makes one element like another by changing only what differs, so that a command
 * stays selected while the figures around it move.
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

/** @type {<T>(id: string, rows: T[] | null, empty: string, titles: string[], cells: (row: T) => Content[]) => void} */
function table(id, rows, empty, titles, cells) {
  const line = (/** @type {string} */ cell, /** @type {Content[]} */ all) => html("tr", ...all.map((one) => html(cell, one)));
  patch(byId(id), [rows?.length ? html("table", line("th", titles), ...rows.map((row) => line("td", cells(row)))) : html("p.quiet", empty)]);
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

/** @type {(advice: Advice, tone: string) => HTMLElement} */
function card({ Title, Subject, When, Evidence, Steps }, tone) {
  const steps = (Steps ?? []).map(({ Text, Commands, Shell }) =>
    html("li", Text, ...[...(Commands ?? []), Shell].filter(Boolean).map((command) => html("pre", command))));
  const what = html("div", html("h3", html("span.tag", Title), Subject), html("p", `${Evidence}.`), html("p.quiet", When));
  return html(`article.${tone}`, what, html("ol", ...steps));
}

/** @type {(bytes: number) => string} */
const size = (bytes) => (bytes < 2 ** 30 ? `${brief(bytes / 2 ** 20)} MiB` : `${brief(bytes / 2 ** 30)} GiB`);

/** @type {(live: Live) => void} */
function showVerdict(live) {
  const verdict = live.Verdict.join(", ");
  document.title = `Corral: ${verdict}`;
  byId("summary").className = verdict === "healthy" ? "good" : "bad";
  patch(byId("verdict"), [new Text(verdict)]);
  patch(byId("figures"), Object.entries({
    "Keys read/s": whole(live.Reads),
    "Hit rate": live.Reads ? percent(live.HitRate) : "–",
    "Origin loads/s": whole(live.Loads),
    "Keys held": whole(live.Keys),
    [live.MaxMemory ? `Memory, of ${size(live.MaxMemory)}` : "Memory"]: size(live.Used),
  }).map(([title, value]) => html("div", html("dt", title), html("dd", value))));
  patch(byId("advice"), [...(live.Incidents ?? []).map((a) => card(a, "bad")), ...(live.Warnings ?? []).map((a) => card(a, "warn"))]);
}

/** @type {(live: Live) => void} */
function showTables(live) {
  /** @type {Record<string, string>} */
  const tones = { leader: ".good", complete: ".good", follower: "", joining: ".warn", "budget spent": ".warn", ready: "" };
  const tag = (/** @type {string} */ state) => html(`span.tag${tones[state] ?? ".bad"}`, state);
  const hottest = live.Hot?.[0]?.Value ?? 1;
  table("hot", live.Hot, "Nothing was read in the last minute.", ["Key", "Reads/s"], (k) => [nameOf(k), withBar(brief(k.Value), k.Value / hottest)]);
  table("running", live.Running, "No caller holds a lock.", ["Key", "Running for"], (k) => [nameOf(k), `${whole(k.Value)} ms`]);
  table("nodes", live.Nodes, "", ["Address", "Lag", "Role"], (n) =>
    [html("span", html("code", n.Addr), html("small", n.Self ? "this node" : "")), whole(n.Lag), tag(n.Role)]);
  table("guards", live.Guards, "None. GUARD.SET makes one.", ["Prefix", "Running", "Loads", "State"], (g) => [
    nameOf(g, g.Options), g.MaxLoads ? `${g.Running} of ${g.MaxLoads}` : "–", brief(g.Granted),
    tag(g.Open ? "breaker open" : g.MaxLoads && g.Running >= g.MaxLoads ? "budget spent" : "ready"),
  ]);
  table("filters", live.Filters, "None. corral bloom load makes one.", ["Name", "Items", "State"], (f) =>
    [nameOf(f), withBar(brief(f.Items), f.Items / (f.Capacity || 1)), tag(f.State)]);
  table("earlier", live.Earlier, "None since this node started.", ["What and when", "Kind"], (a) =>
    [html("span", `${a.Subject}, ${a.When}`, html("p.quiet", a.Evidence)), tag(a.Title)]);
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

async function refresh() {
  // Unlike the page's own address, this one has no password in it, which fetch refuses.
  const response = await fetch(new URL("live.json", location.origin + location.pathname), { signal: AbortSignal.timeout(5000) });
  if (!response.ok) throw new Error(`status ${response.status}`);
  /** @type {Live} */
  const live = await response.json();
  showVerdict(live);
  showTables(live);
  showChart(live.Points);
  byId("link").textContent = `${live.Answered} of ${live.Nodes.length} nodes reporting`;
  document.body.className = "";
}

async function poll() {
  try {
    if (!document.hidden) await refresh();
  } catch (error) {
    byId("link").textContent = `This node does not answer, so the figures are old (${String(error)})`;
    document.body.className = "lost";
  }
  setTimeout(poll, 1000);
}

await poll();
