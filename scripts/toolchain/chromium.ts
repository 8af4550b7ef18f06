import { findProgram, run } from "./run";

function findChromium(): string | undefined {
  return (
    process.env.CHROME_BIN || ["chromium", "chromium-browser", "google-chrome"].map(findProgram).find(Boolean)
  );
}

/** The browser that renders reports: CHROME_BIN, one on the PATH, or else Debian's, since conda-forge has none. */
export function provideChromium({ withSudo }: { withSudo: boolean }): string {
  const isRoot = process.getuid?.() === 0;
  if (!findChromium() && findProgram("apt-get") && (isRoot || withSudo)) {
    const aptGet = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"];
    const [program, ...args] = isRoot ? aptGet : ["sudo", ...aptGet];
    for (const task of [
      ["update"],
      ["install", "-y", "--no-install-recommends", "chromium", "fonts-dejavu-core"],
    ]) {
      run(program, [...args, ...task], { stdio: ["inherit", "ignore", "inherit"] });
    }
  }
  const browser = findChromium();
  if (browser) return browser;
  throw new Error(
    "No Chromium was found. Set CHROME_BIN to a Chromium or Chrome or, on Debian, run: npx tsx scripts/install-chromium.ts",
  );
}
