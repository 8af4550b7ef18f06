import type { Report, Row, Section } from "../../bench/harness/results";

export function section(rows: Partial<Row>[], overrides: Partial<Section> = {}): Section {
  return {
    id: "fit",
    title: "Fitting",
    kind: "speed",
    sides: ["pca-native", "peer"],
    rows: rows.map((row, index) => ({ id: `fit/${index}`, work: `job ${index}`, ...row })),
    ...overrides,
  };
}

export function report(sections: Section[], overrides: Partial<Report> = {}): Report {
  return {
    date: "2026-01-02T03:00:00.000Z",
    quick: false,
    device: "cuda",
    threads: 4,
    finished: true,
    hardware: { cpu: "A CPU", cores: 4, memoryBytes: 2 ** 34, system: "Linux", cards: ["A card"] },
    libraries: {},
    gemmRates: {},
    sections,
    ...overrides,
  };
}
