// Opens first_picture.html in Chromium, on the system's OpenGL driver. Run it in the peers' folder.
import { execSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";

const { chromium } = createRequire(`${process.cwd()}/`)("playwright-core");
const [jobFile, pictureFile] = process.argv.slice(2);
const job = JSON.parse(readFileSync(jobFile));
const browser = await chromium.launch({
  executablePath: execSync("command -v chromium").toString().trim(),
  headless: false, // headless Chromium draws with SwiftShader
  args: ["--use-angle=gl", "--ignore-gpu-blocklist", "--disable-gpu-watchdog", "--disable-quic"],
});
try {
  const page = await browser.newPage();
  page.on("pageerror", (error) => console.error(error.message));
  await page.goto(job.page);
  await page.waitForFunction("window.measure");
  const { picture, ...figures } = await page.evaluate((job) => window.measure(job), job);
  writeFileSync(pictureFile, picture.split(",")[1], "base64");
  console.log(JSON.stringify(figures));
} finally {
  await browser.close();
}
