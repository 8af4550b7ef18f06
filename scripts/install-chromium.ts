// Installs Debian's Chromium for the report's render test, unless the machine has a browser.
import { findChromium } from "./toolchain/chromium";
import { main, run } from "./toolchain/run";

function aptGet(...args: string[]): void {
  const command = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", ...args];
  const [program, ...rest] = process.getuid?.() === 0 ? command : ["sudo", ...command];
  run(program, rest, { stdio: ["inherit", "ignore", "inherit"] });
}

main(() => {
  if (findChromium()) return;
  aptGet("update");
  aptGet("install", "-y", "--no-install-recommends", "chromium", "fonts-dejavu-core");
  if (!findChromium()) throw new Error("Chromium is still not on the PATH. Set CHROME_BIN to a browser.");
});
