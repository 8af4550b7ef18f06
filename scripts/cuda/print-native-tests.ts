// Builds the native tests and prints where they are, as JSON.
import { main } from "../toolchain/run";
import { buildNativeTests } from "./native-tests";

main(() => console.log(JSON.stringify(buildNativeTests())));
