// Saves CesiumJS's pictures of a tileset, drawn in Chromium. Its arguments are a folder with npm's cesium and
// playwright-core, the tileset's path or URL, the place as JSON, a file of views, and the folder for the pictures.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import path from "node:path";
import { launchChromium } from "./chromium.mjs";

const [npm, tileset, place, views, out] = process.argv.slice(2);
const folders = { page: import.meta.dirname, cesium: path.join(npm, "node_modules/cesium/Build/Cesium") };
const isServed = tileset.startsWith("http://");
if (!isServed) folders.tiles = path.dirname(tileset);
const types = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".wasm": "application/wasm" };

const server = createServer(async (request, response) => {
  const [, folder, ...names] = new URL(request.url, "http://localhost").pathname.split("/");
  try {
    const body = await readFile(path.join(folders[folder], ...names));
    response.writeHead(200, { "content-type": types[path.extname(names.at(-1))] ?? "application/octet-stream" }).end(body);
  } catch {
    response.writeHead(404).end();
  }
});
await new Promise((listening) => server.listen(0, "127.0.0.1", listening));

const browser = await launchChromium(npm);
try {
  const page = await browser.newPage();
  page.on("pageerror", (error) => console.error(error.message));
  await page.goto(`http://127.0.0.1:${server.address().port}/page/cesium.html`);
  const job = { url: isServed ? tileset : "/tiles/tileset.json", place: JSON.parse(place), ...JSON.parse(readFileSync(views)) };
  const { pictures, ...figures } = await page.evaluate((job) => draw(job), job);
  mkdirSync(out, { recursive: true });
  pictures.forEach((png, i) => writeFileSync(path.join(out, `${i}.png`), png?.split(",")[1] ?? "", "base64"));
  console.log(JSON.stringify(figures));
} finally {
  await browser.close();
  server.close();
}
