// Runs spark_lod.html in Chromium: node spark_lod.mjs PEERS SCAN.ply JOB.json OUT_DIR
import { createReadStream, existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import path from "node:path";
import { launchChromium } from "./chromium.mjs";

const [peers, scan, job, out] = process.argv.slice(2);
const files = { "/": path.join(import.meta.dirname, "spark_lod.html"), "/scan.ply": scan };
const types = { ".html": "text/html", ".js": "text/javascript" };

const server = createServer((request, response) => {
  const { pathname } = new URL(request.url, "http://localhost");
  const file = files[pathname] ?? path.join(peers, pathname);
  if (!existsSync(file) || !statSync(file).isFile()) return response.writeHead(404).end();
  const type = types[path.extname(file)] ?? "application/octet-stream";
  createReadStream(file).pipe(response.writeHead(200, { "content-type": type, "content-length": statSync(file).size }));
});
await new Promise((listening) => server.listen(0, "127.0.0.1", listening));

const browser = await launchChromium(peers);
try {
  const page = await browser.newPage();
  page.on("pageerror", (error) => console.error(error.message));
  await page.goto(`http://127.0.0.1:${server.address().port}/`);
  await page.waitForFunction("window.measure");
  const { pictures, ...figures } = await page.evaluate((job) => window.measure(job), JSON.parse(readFileSync(job)));
  for (const [name, png] of Object.entries(pictures)) writeFileSync(path.join(out, `${name}.png`), png.split(",")[1], "base64");
  console.log(JSON.stringify(figures));
} finally {
  await browser.close();
  server.close();
}
