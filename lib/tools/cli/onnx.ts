// An affine map as an ONNX graph, from float32 rows "x" to float32 "scores".
import type { AffineMap } from "../../internal";
import { version } from "./version";

/** A protobuf message, by the numbers that onnx.proto gives its fields. A list is a repeated field. */
interface Fields {
  [number: number]: Value | Value[];
}
type Value = number | string | Uint8Array | Fields;

const [FLOAT, DOUBLE, INTEGER_ATTRIBUTE] = [1, 11, 2];
const [IR_VERSION, OPSET] = [7, 13];

const attribute = ([name, integer]: [string, number]): Fields => ({
  1: name,
  3: integer,
  20: INTEGER_ATTRIBUTE,
});

const node = (
  operator: string,
  inputs: string[],
  output: string,
  attributes: Record<string, number>,
): Fields => ({
  1: inputs,
  2: output,
  4: operator,
  5: Object.entries(attributes).map(attribute),
});

const tensor = (name: string, shape: number[], { buffer }: Float64Array): Fields => ({
  1: shape,
  2: DOUBLE,
  8: name,
  9: new Uint8Array(buffer),
});

function floatRows(name: string, cols: number): Fields {
  const shape = { 1: [{ 2: "rows" }, { 1: cols }] as Fields[] };
  const tensorType = { 1: FLOAT, 2: shape };
  return { 1: name, 2: { 1: tensorType } };
}

/** It computes in double, as a large offset or whitening would take float32's digits. */
function graphOf({ weights, offset, normalize }: AffineMap): Fields {
  const nodes = [
    node("Cast", ["x"], "cells", { to: DOUBLE }),
    node("Gemm", ["cells", "weights", "offset"], "raw", { transB: 1 }),
    ...(normalize ? [node("LpNormalization", ["raw"], "unit", { axis: 1, p: 2 })] : []),
    node("Cast", [normalize ? "unit" : "raw"], "scores", { to: FLOAT }),
  ];
  const constants = [
    tensor("weights", [weights.rows, weights.cols], weights.data),
    tensor("offset", [weights.rows], offset),
  ];
  return {
    1: nodes,
    2: "pca",
    5: constants,
    11: floatRows("x", weights.cols),
    12: floatRows("scores", weights.rows),
  };
}

export async function toOnnx(map: AffineMap, metadata: Record<string, string>): Promise<Uint8Array> {
  const { PbfWriter } = await import("pbf");
  function encode(fields: Fields): Uint8Array {
    const writer = new PbfWriter();
    for (const [number, values] of Object.entries(fields)) {
      for (const value of Array.isArray(values) ? values : [values]) {
        if (typeof value === "number") writer.writeVarintField(Number(number), value);
        else if (typeof value === "string") writer.writeStringField(Number(number), value);
        else writer.writeBytesField(Number(number), value instanceof Uint8Array ? value : encode(value));
      }
    }
    return writer.finish();
  }
  const entries = Object.entries(metadata).map(([key, value]) => ({ 1: key, 2: value }));
  return encode({
    1: IR_VERSION,
    2: "pca-native",
    3: version,
    7: graphOf(map),
    8: { 2: OPSET },
    14: entries,
  });
}
