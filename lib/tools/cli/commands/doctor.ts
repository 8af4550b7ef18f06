import type { Command } from "commander";
import { type CardRates, type CpuRates, type Devices, devices } from "../../../internal";
import { aligned } from "../attributes";
import { version } from "../version";

const rounded = (value: number): number => Number(value.toPrecision(3));

function products({ flops }: CpuRates): string {
  return `${rounded(flops.float64 / 1e9)} GFLOP/s in float64, ${rounded(flops.float32 / 1e9)} in float32`;
}

function cardFacts(card: CardRates): [string, string][] {
  const [launch, roundTrip] = [card.launchSeconds, card.roundTripSeconds].map((seconds) =>
    rounded(seconds * 1e6),
  );
  return [
    ["cuda:0 products", products(card)],
    ["cuda:0 upload", `${rounded(card.uploadBytesPerSecond / 1e9)} GB/s`],
    ["cuda:0 download", `${rounded(card.downloadBytesPerSecond / 1e9)} GB/s`],
    ["cuda:0 latency", `${launch} µs a launch, ${roundTrip} µs a round trip`],
  ];
}

function describe({ build, cpu, cuda, rates }: Devices): string {
  return aligned([
    ["pca-native", `${version}, on Node ${process.versions.node}, ${process.platform} ${process.arch}`],
    ["Build", `${build.kind}. ${build.reason}`],
    ["CPU threads", String(cpu.threads)],
    ["SIMD", cpu.simd],
    ["BLAS", cpu.blas],
    ["BLAS kernel", cpu.kernel],
    ...(rates.cpu ? [["CPU products", products(rates.cpu)] as const] : []),
    ["CUDA", cuda.available ? "available" : `not available. ${cuda.reason}`],
    ...cuda.cards.map((card, index) => [`cuda:${index}`, card.name] as const),
    ...(rates.cuda ? cardFacts(rates.cuda) : []),
    ...(rates.reason ? [["Not timed", rates.reason] as const] : []),
  ]);
}

export function addDoctor(program: Command): void {
  program
    .command("doctor")
    .description("say which devices work and how fast, and what is missing for the others")
    .option("--json", "print the result of devices() as JSON")
    .addHelpText("after", "\nExample:\n  pca-native doctor --json | jq .cuda.available")
    .action(({ json }: { json?: boolean }) => {
      const found = devices({ timeCard: true });
      console.log(json ? JSON.stringify(found) : describe(found));
    });
}
