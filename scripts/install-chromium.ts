// Installs Debian's Chromium for the report's render test, unless the machine has a browser.
import { provideChromium } from "./toolchain/chromium";
import { main } from "./toolchain/run";

main(() => console.log(provideChromium({ withSudo: true })));
