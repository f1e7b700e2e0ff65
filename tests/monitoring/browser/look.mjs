// Opens the live page in Chromium, and prints what it finds there as JSON.
//
//   node look.mjs CHROMIUM URL PASSWORD TEXT-TO-AWAIT SCREENSHOT-FOLDER

import { chromium } from "playwright-core";

const [executablePath, url = "", password = "", awaited = "", folder] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath, args: ["--disable-quic"] });
const page = await browser.newPage({ httpCredentials: { username: "anyone", password } });

/** @type {{Problems: string[], Requests: string[], Sections: Record<string, string>}} */
const found = { Problems: [], Requests: [], Sections: {} };
page.on("console", (message) => found.Problems.push(message.text()));
page.on("pageerror", (error) => found.Problems.push(error.message));
page.on("dialog", (dialog) => found.Problems.push(`dialog: ${dialog.message()}`));
page.on("request", (request) => found.Requests.push(`${request.method()} ${request.url()}`));

await page.goto(url);
await page.locator("#verdict", { hasText: awaited }).waitFor();
for (const id of ["link", "verdict", "advice", "hot", "running", "nodes", "guards", "filters"]) {
  found.Sections[id] = await page.locator(`#${id}`).innerText();
}
if ((await page.locator("#chart polyline").count()) !== 2) found.Problems.push("the chart lacks a line");
if ((await page.locator("main :is(img, script, b)").count()) > 0) found.Problems.push("a name became markup");

for (const [name, width, colorScheme] of /** @type {const} */ ([["wide", 1280, "light"], ["narrow", 360, "dark"]])) {
  await page.setViewportSize({ width, height: 800 });
  await page.emulateMedia({ colorScheme });
  await page.waitForResponse("**/live.json");
  if (await page.evaluate(() => document.documentElement.scrollWidth > innerWidth)) found.Problems.push(`the ${name} page overflows`);
  await page.screenshot({ path: `${folder}/${name}.png`, fullPage: true, caret: "initial" });
}

console.log(JSON.stringify(found));
await page.route("**/live.json", (route) => route.abort());
await page.locator("#link", { hasText: "does not answer" }).waitFor();
await browser.close();
