// Opens first_picture.html in Chromium, on the system's OpenGL driver. Run it in the peers' folder.
import { readFileSync, writeFileSync } from "node:fs";
import { launchChromium } from "./chromium.mjs";

const [jobFile, pictureFile] = process.argv.slice(2);
const job = JSON.parse(readFileSync(jobFile));
const browser = await launchChromium(".");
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
