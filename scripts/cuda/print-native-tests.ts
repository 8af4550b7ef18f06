// Builds the native tests and prints where they are, as JSON. Takes --sanitize.
import { main } from "../toolchain/run";
import { buildNativeTests } from "./native-tests";

main(() => console.log(JSON.stringify(buildNativeTests({ sanitize: process.argv.includes("--sanitize") }))));
