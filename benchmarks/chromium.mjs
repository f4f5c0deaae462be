import { execSync } from "node:child_process";
import { createRequire } from "node:module";
import path from "node:path";

// `npm` is a folder in which playwright-core is installed.
export function launchChromium(npm) {
  const { chromium } = createRequire(path.resolve(npm, "package.json"))("playwright-core");
  return chromium.launch({
    executablePath: execSync("command -v chromium").toString().trim(),
    headless: false, // or it draws with SwiftShader, not the system's driver
    args: ["--use-angle=gl", "--ignore-gpu-blocklist", "--disable-gpu-watchdog", "--disable-quic"],
  });
}
