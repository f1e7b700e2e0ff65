// Runs one Chromium for all the tests of the live page. It prints its own address, and answers
// POST /TAB/ACTION with text. The body is the arguments of the action, in JSON.
//
//   node look.mjs CHROMIUM

import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { chromium } from "playwright-core";

/** @typedef {{page: import("playwright-core").Page, problems: string[], polls: number}} Tab */

const browser = await chromium.launch({ executablePath: process.argv[2], args: ["--disable-quic"] });
/** @type {Map<string, Tab>} */
const tabs = new Map();

/** @type {() => Promise<Tab>} */
async function newTab() {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, permissions: ["clipboard-read"] });
  return { page, problems: [], polls: 0 };
}

// This runs in the page. Every tab passes for one in the background, and notes what a screen reader is told.
function listen() {
  Object.defineProperty(document, "hidden", { value: true });
  sessionStorage.heard = "";
  addEventListener("DOMContentLoaded", () => {
    for (const region of document.querySelectorAll("[aria-live], [role=status], [role=alert]")) {
      const observer = new MutationObserver(() => (sessionStorage.heard += `${region.textContent}\n`));
      observer.observe(region, { childList: true, characterData: true, subtree: true });
    }
  });
}

// This runs in the page, and returns what is hard to read there.
function faults() {
  const canvas = /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true }));
  /** @type {(layers: string[]) => number} */
  function luminance(layers) {
    for (canvas.fillStyle of layers) canvas.fillRect(0, 0, 1, 1);
    const linear = [...canvas.getImageData(0, 0, 1, 1).data].map((c) => (c <= 10 ? c / 3294.6 : ((c / 255 + 0.055) / 1.055) ** 2.4));
    return [0.2126, 0.7152, 0.0722].reduce((sum, weight, i) => sum + weight * (linear[i] ?? 0), 0.05);
  }
  /** @type {(element: Element | null) => string[]} */
  const behind = (element) => (element ? [...behind(element.parentElement), getComputedStyle(element).backgroundColor] : []);

  const found = [];
  for (const element of document.querySelectorAll("body *")) {
    if (![...element.childNodes].some((node) => node instanceof Text && node.data.trim()) || !element.checkVisibility()) continue;
    const style = getComputedStyle(element);
    const pair = [luminance(behind(element)), luminance([element instanceof SVGElement ? style.fill : style.color])];
    if (Math.max(...pair) / Math.min(...pair) < 4.5) found.push(`little contrast in ${element.textContent}`);
  }
  for (const cell of document.querySelectorAll("td:first-child")) {
    if (cell.clientWidth < 120) found.push(`a narrow cell for ${cell.textContent}`);
  }
  if (document.documentElement.scrollWidth > innerWidth) found.push("the page overflows");
  if (document.querySelector("main :is(img, script, b)")) found.push("a name became markup");
  return found;
}

/** @type {Record<string, (tab: Tab, ...args: string[]) => Promise<string>>} */
const actions = {
  async open(tab, url = "") {
    const { page, problems } = tab;
    page.on("console", (message) => message.text().startsWith("Failed to load resource") || problems.push(message.text()));
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("dialog", (dialog) => problems.push(`dialog: ${dialog.message()}`));
    page.on("request", (request) => {
      tab.polls++;
      if (request.method() !== "GET" || new URL(request.url()).host !== new URL(url).host) problems.push(`a request for ${request.url()}`);
    });
    await page.addInitScript(listen);
    await page.goto(url);
    return "";
  },
  text: ({ page }, selector = "") => page.locator(selector).filter({ visible: true }).allInnerTexts().then((all) => all.join("\n")),
  title: ({ page }) => page.title(),
  heard: ({ page }) => page.evaluate(() => sessionStorage.heard),
  requests: ({ polls }) => Promise.resolve(String(polls)),

  // Copies the first command that has some text, with the keyboard or the mouse. It returns the caption too.
  async copy({ page }, hasText = "", by = "") {
    const figure = page.locator("figure", { hasText }).first();
    if (by === "mouse") {
      await figure.locator("pre").click();
    } else {
      const focused = figure.locator("button:focus");
      while ((await focused.count()) === 0 && (await figure.count()) > 0) await page.keyboard.press("Tab");
      await page.keyboard.press("Enter");
    }
    return `${await figure.locator("figcaption span").innerText()}\n${await page.evaluate(() => navigator.clipboard.readText())}`;
  },

  // Returns all that has gone wrong, and all that is hard to read. With a path, it takes pictures.
  async audit({ page, problems }, path) {
    for (const [width, colorScheme] of /** @type {const} */ ([[320, "dark"], [1280, "light"]])) {
      await page.setViewportSize({ width, height: 800 });
      await page.emulateMedia({ colorScheme });
      problems.push(...(await page.evaluate(faults)).map((fault) => `at ${width} px: ${fault}`));
      if (!path) continue;
      await page.waitForTimeout(1500); // for the chart to be drawn at this width
      await page.screenshot({ path: `${path}-${width}.png`, fullPage: true, caret: "initial" });
    }
    return problems.join("\n");
  },
};

const server = createServer(async (request, response) => {
  const [, name = "", action = ""] = String(request.url).split("/");
  try {
    const tab = tabs.get(name) ?? (await newTab());
    tabs.set(name, tab);
    const args = /** @type {string[]} */ (await json(request));
    response.end(await actions[action]?.(tab, ...args));
  } catch (error) {
    response.writeHead(500).end(String(error));
  }
});
server.listen(0, "127.0.0.1", () => console.log(`listening on ${JSON.stringify(server.address())}`));
