// Checks a file's tensors against those that its family declares, each other and the options.
import {
  ALIGNMENT_TENSORS,
  type Layout,
  OPTIONAL_TENSORS,
  REFERENCE_TENSORS,
  type Stage,
  stageOf,
  type TensorValues,
  typeOfTensor,
} from "../engine/layout";
import type { ModelState } from "../engine/model-state";
import { show } from "../errors";
import type { CommonOptions } from "../input/common-options";
import type { ColumnMeaning } from "../input/view";
import type { Tensors } from "../native/addon";
import type { DeriveSpec } from "../native/tasks";
import { badFile, type Header, parseJson, type TensorEntry } from "./header";

/** Options that are arrays travel as tensors, since JSON would hold them neither compactly nor exactly. */
export interface ArrayOptions {
  /** A file has all of these tensors or none. */
  names: string[];
  /** Empty unless the options hold such arrays. */
  tensors: Tensors;
  /** The other options. */
  rest: CommonOptions;
  /** The options that a file's tensors stand for. */
  restore(tensors: Tensors): object;
}

/** What a file must hold for one kind of model, with its options. */
export interface ModelSchema extends Layout {
  readonly kind: string;
  readonly options: CommonOptions;
  /** The number of components, unless the options leave it to the data. */
  readonly fixedComponents: number | undefined;
  /** The fewest rows from which a model is fitted. */
  readonly leastRows: number;
  /** The tensors, if any, that summarise the rows for further fitting, and from which `diagnose` finds its limits. */
  readonly rowSummaries?: readonly string[];
  readonly arrayOptions?: ArrayOptions;
  /** The task that turns what this model holds of single rows into sums, unless it holds nothing of the kind. */
  withoutRows(model: ModelState): DeriveSpec | undefined;
  /** Describes an axis whose length does not suit k and d, if there is one. */
  findBadAxis?(lengths: Record<string, number>): string | undefined;
}

const VALUES: Record<TensorValues, (value: number) => boolean> = {
  finite: Number.isFinite,
  nonNegative: (value) => value >= 0 && value < Infinity,
  positive: (value) => value > 0 && value < Infinity,
  // The square of a finite spread may overflow.
  variance: (value) => value >= 0,
  count: (value) => Number.isSafeInteger(value) && value >= 1,
  flag: (value) => value === 0 || value === 1,
  sign: (value) => Math.abs(value) === 1,
};

const inconsistent = (problem: string): Error => badFile(`${problem}. Save the model again.`);

const notMoments = (): Error => inconsistent("its residualMoments are not four moments");

/** A tensor's shape in a file, where vectors have one axis and scalars none. */
export function fileShape(
  layout: Layout,
  name: string,
  { rows, cols }: { rows: number; cols: number },
): number[] {
  return [rows, cols].slice(2 - typeOfTensor(layout, name)[0].length);
}

function checkNames(schema: ModelSchema, names: string[]): Stage {
  const stage = stageOf(schema, names);
  const allOrNone = [
    schema.arrayOptions?.names ?? [],
    Object.keys({ ...REFERENCE_TENSORS, ...(stage.isFitted && ALIGNMENT_TENSORS) }),
  ];
  const expected = [
    ...stage.tensors,
    ...allOrNone.filter((group) => group.some((name) => names.includes(name))).flat(),
  ];
  const missing = expected.find((name) => !names.includes(name));
  if (missing) throw inconsistent(`it lacks the tensor ${show(missing)}`);
  const extra = names.find((name) => !expected.includes(name) && !Object.hasOwn(OPTIONAL_TENSORS, name));
  if (extra !== undefined) throw inconsistent(`its tensor ${show(extra)} does not belong in this model`);
  return stage;
}

function measureAxes(layout: Layout, tensors: TensorEntry[]): Record<string, number> {
  const lengths: Record<string, number> = {};
  for (const { name, shape } of tensors) {
    const [axes] = typeOfTensor(layout, name);
    for (const [index, axis] of axes.entries()) lengths[axis] ??= shape[index];
    if (axes.length !== shape.length || axes.some((axis, index) => lengths[axis] !== shape[index])) {
      throw inconsistent(
        `its tensor ${show(name)} has the shape [${shape}], which does not match the others`,
      );
    }
  }
  return lengths;
}

/** All that can be checked from a header. Gives the length of each axis. */
export function checkShapes(schema: ModelSchema, tensors: TensorEntry[]): Record<string, number> {
  const { isFitted, tensors: names } = checkNames(
    schema,
    tensors.map(({ name }) => name),
  );
  const lengths = measureAxes(schema, tensors);
  const { k = 0, d } = lengths;
  const size = `it has ${k} components of ${d} columns`;
  if (d === 0 || (isFitted && k === 0)) throw inconsistent(size);
  const referenceK: number | undefined = lengths.referenceK;
  const ownK = isFitted ? k : schema.fixedComponents;
  if (referenceK === 0 || (referenceK && ownK && referenceK !== ownK)) {
    throw inconsistent(`${size}, but its reference has ${referenceK}`);
  }
  if ((lengths.moments ?? 4) !== 4) throw notMoments();
  const badAxis = schema.findBadAxis?.(lengths);
  if (badAxis) throw inconsistent(`${size}, but ${badAxis}`);
  const { featureNames } = schema.options;
  if (featureNames && featureNames.length !== d) {
    throw inconsistent(`it has ${d} columns, but ${featureNames.length} featureNames`);
  }
  const wanted = schema.fixedComponents;
  const isImported = !names.includes("nSamplesSeen");
  const most = wanted ?? d;
  if ((most > d && !isImported) || k > most || (isFitted && k !== (wanted ?? k))) {
    throw inconsistent(`${size}, but nComponents is ${wanted}`);
  }
  return lengths;
}

/** Returned, not thrown: a failed checksum is the better explanation, and is known only at the end. */
export function findBadValue(layout: Layout, name: string, values: Float64Array): Error | undefined {
  const accepts = VALUES[typeOfTensor(layout, name)[1]];
  for (let at = 0; at < values.length; at++) {
    if (!accepts(values[at])) return inconsistent(`its tensor ${show(name)} holds ${values[at]}`);
  }
  return undefined;
}

/** Of a model that is not fitted yet. */
export function describeShortfall(
  { leastRows }: ModelSchema,
  { nSamplesSeen, cols, shapes }: ModelState,
): string {
  const forReference = shapes["reference.weights"]?.rows ?? 0;
  const needed = [leastRows, forReference, cols + 1].find((rows) => rows > nSamplesSeen);
  return `has seen ${nSamplesSeen} of the ${needed} rows that it needs`;
}

export function checkRowCount(
  { leastRows, fixedComponents }: ModelSchema,
  model: ModelState,
  held = model.nSamplesSeen,
): void {
  if (held > model.nSamplesSeen) throw inconsistent(`it holds ${held} of its ${model.nSamplesSeen} rows`);
  if (!model.has("nSamplesSeen") || model.stage.isFitted === model.nSamplesSeen >= leastRows) return;
  // Where the options leave the number of components open, a reference or Minka's rule may ask for up to d + 1 rows.
  if (!model.stage.isFitted && fixedComponents === undefined && model.nSamplesSeen <= model.cols) return;
  throw inconsistent(
    `it has ${model.stage.isFitted ? "" : "no "}attributes after ${model.nSamplesSeen} of the ${leastRows} rows they need`,
  );
}

/** The names that the fit took from its input, and what an absent cell is. */
export function readMeaning(
  { version, featureNames, absent, metadata }: Header["fields"],
  cols: number,
): ColumnMeaning {
  // Before format 4 only the command line kept it, as the whole of the metadata.
  const said = Number(version) < 4 ? /^\{"absent":"(zero|missing)"\}$/.exec(metadata ?? "")?.[1] : absent;
  if (said !== undefined && said !== "zero" && said !== "missing")
    throw inconsistent(`its absent is ${show(said)}`);
  if (featureNames === undefined) return { absent: said };
  const names = parseJson(featureNames, "featureNames");
  if (!Array.isArray(names) || names.length !== cols || names.some((name) => typeof name !== "string"))
    throw inconsistent(`its featureNames are not ${cols} names`);
  return { names: Object.freeze(names), absent: said };
}

export function checkResidualMoments(moments: unknown): Float64Array {
  const isSound = Array.isArray(moments) && moments.length === 4 && moments.every(Number.isFinite);
  if (!isSound || moments[0] <= 0 || moments[1] < 0) throw notMoments();
  return Float64Array.from(moments);
}
