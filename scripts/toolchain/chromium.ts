import { findProgram } from "./run";

/** The browser that renders reports: CHROME_BIN, or one on the PATH. */
export function findChromium(): string | undefined {
  return (
    process.env.CHROME_BIN || ["chromium", "chromium-browser", "google-chrome"].map(findProgram).find(Boolean)
  );
}
