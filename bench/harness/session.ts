import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Matrix } from "../../lib";
import { embeddingPeerPython, peerPython, peerRscript } from "../../scripts/toolchain/environments";
import { nodeWorkerArguments, pythonWorker, rWorker, workerVariable } from "../locations";
import { Contestant, type Patience, race } from "./contestant";
import { type DataSpec, writeData } from "./data";
import type { Options } from "./options";
import type { Answer, DataFile, Description, Device, Library, Precision, Task } from "./protocol";
import { WorkerProcess } from "./worker-process";

/** Who does what, on which data. */
export interface Side {
  library: Library;
  task: Task;
  data: DataSpec | DataFile;
  k: number;
  device?: Device;
  threads?: number;
  /** Our `precision` option, where it is not the default. */
  precision?: Precision;
  /** Our WebAssembly build. */
  wasm?: boolean;
  /** Keeps the process for later rows: saves opening the card again, but hides the job's memory. */
  keepAlive?: boolean;
}

export type Stored = Matrix<Float64Array | Float32Array | Uint8Array>;

const blasOverrides = ["OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"];
const threadVariables = ["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"];

/** The caller's environment, less whatever would keep a BLAS from its best kernel. */
export function workerEnvironment(inherited: NodeJS.ProcessEnv, peerThreads?: number): NodeJS.ProcessEnv {
  const env = { ...inherited };
  for (const name of [...blasOverrides, ...threadVariables]) delete env[name];
  if (peerThreads) for (const name of threadVariables) env[name] = String(peerThreads);
  return env;
}

// A full run should take about 10 minutes on two cores, and 4 on a GPU host.
const defaultPatience: Record<Device, Patience> = {
  cpu: (repeats, spent) => (repeats < 3 && spent < 6) || (repeats < 9 && spent < 1.5),
  cuda: (repeats, spent) => (repeats < 3 && spent < 4) || (repeats < 9 && spent < 0.3),
};

/** The data files, processes and peers of one run of the benchmark. */
export class Session {
  readonly descriptions: Partial<Record<Library, Description>> = {};
  readonly gemmRates: Partial<Record<Precision, number>> = {};
  readonly patience: Patience;

  private readonly directory = mkdtempSync(join(tmpdir(), "pca-native-bench-"));
  private readonly files = new Map<string, DataFile>();
  private readonly answers = new Map<string, Answer>();
  private readonly absences = new Map<Library, string>();
  private readonly keptWorkers = new Map<string, WorkerProcess>();
  private rowWorkers: WorkerProcess[] = [];

  /** `ports` is the array library that runs the ports in peers/. */
  constructor(
    readonly options: Options,
    readonly threads: number,
    readonly ports: Library = options.device === "cuda" ? "gpu" : "numpy",
  ) {
    const repeats = options.repeats ?? (options.quick ? 1 : undefined);
    this.patience = repeats ? (done) => done < repeats : defaultPatience[options.device];
  }

  /** Why a library cannot take part, or undefined when it can. */
  async absence(library: Library): Promise<string | undefined> {
    if (library !== "pca-native" && !this.options.peers) return "peers are off";
    if (!this.descriptions[library] && !this.absences.has(library)) {
      try {
        this.descriptions[library] = await this.worker({ library }).ask<Description>({ op: "describe" });
      } catch (error) {
        this.absences.set(library, `${library} is missing: ${(error as Error).message}`);
      }
    }
    return this.absences.get(library);
  }

  enter(side: Side): Promise<Contestant> {
    const { library, task, k, precision, threads = this.threads } = side;
    const device =
      side.device ?? (library === "pca-native" || library === "gpu" ? this.options.device : "cpu");
    const data = "path" in side.data ? side.data : this.dataFile(side.data);
    const worker = this.worker(side);
    return Contestant.enter(
      worker,
      { ...task, data, k, device, threads, precision },
      this.rowWorkers.includes(worker),
    );
  }

  /** Puts a table where every side can read it. */
  store({ data, rows, cols }: Stored): DataFile {
    const path = join(this.directory, `table-${this.files.size}`);
    const precision =
      data instanceof Uint8Array ? "uint8" : data instanceof Float32Array ? "float32" : "float64";
    const file: DataFile = { path, rows, cols, precision };
    writeFileSync(path, data);
    this.files.set(path, file);
    return file;
  }

  /** One untimed run. */
  async consult(side: Side): Promise<Answer> {
    const contestant = await this.enter(side);
    await contestant.run();
    return contestant.answer();
  }

  /** For an answer that several rows need. */
  async consultOnce(side: Side): Promise<Answer> {
    const key = JSON.stringify(side);
    const answer = this.answers.get(key) ?? (await this.consult(side));
    this.answers.set(key, answer);
    return answer;
  }

  /** Flops per second of a large square product at its best, by the ports' library. */
  async gemmRate(precision: Precision): Promise<number | undefined> {
    if (await this.absence(this.ports)) return undefined;
    if (!this.gemmRates[precision]) {
      const size = this.options.quick ? 256 : this.options.device === "cuda" ? 4096 : 2048;
      const data: DataSpec = { kind: "noise", rows: size, cols: size, precision };
      const gemm = await this.enter({ library: this.ports, task: { task: "gemm" }, data, k: 0 });
      // Enough to outlast a slow spell, which would flatter every share.
      const most = this.options.quick ? 3 : 40;
      const [{ samples }] = await race([gemm], (repeats) => repeats < most);
      this.gemmRates[precision] = (2 * size ** 3) / Math.min(...samples);
    }
    return this.gemmRates[precision];
  }

  /** After a failure, no process is trusted with another row. */
  async endRow(failed: boolean): Promise<void> {
    const workers = [...this.rowWorkers, ...(failed ? this.keptWorkers.values() : [])];
    this.rowWorkers = [];
    if (failed) this.keptWorkers.clear();
    await Promise.all(workers.map((worker) => worker.close()));
  }

  async close(): Promise<void> {
    rmSync(this.directory, { recursive: true, force: true });
    await this.endRow(true);
  }

  private dataFile(spec: DataSpec): DataFile {
    const name = Object.entries({ precision: "float64", ...spec })
      .sort()
      .flat()
      .join("-");
    const file = this.files.get(name) ?? writeData(spec, join(this.directory, name));
    this.files.set(name, file);
    return file;
  }

  private worker({
    library,
    device,
    keepAlive,
    wasm,
  }: Pick<Side, "library" | "device" | "keepAlive" | "wasm">): WorkerProcess {
    // Importing PyTorch and opening the card take longer than most rows.
    if (!keepAlive && library !== "gpu") {
      const worker = this.spawn(library, wasm);
      this.rowWorkers.push(worker);
      return worker;
    }
    const key = `${library} ${device}`;
    const worker = this.keptWorkers.get(key) ?? this.spawn(library);
    this.keptWorkers.set(key, worker);
    return worker;
  }

  private spawn(library: Library, wasm = false): WorkerProcess {
    if (library === "pca-native" || library === "ml-pca") {
      const env = {
        ...workerEnvironment(process.env),
        [workerVariable]: library,
        PCA_NATIVE_WASM: wasm ? "1" : "",
      };
      return new WorkerProcess(process.execPath, nodeWorkerArguments, env);
    }
    const env = workerEnvironment(process.env, this.threads);
    if (library === "r") return new WorkerProcess(peerRscript(), ["--vanilla", rWorker], env);
    return new WorkerProcess(this.options.python ?? this.python(library), ["-B", pythonWorker, library], env);
  }

  private python(library: Library): string {
    if (library !== "oneDAL" && library !== "Faiss") return peerPython();
    if (this.options.quick) throw new Error("a quick run does not fetch it");
    return embeddingPeerPython();
  }
}
