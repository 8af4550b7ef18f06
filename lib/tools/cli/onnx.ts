// An affine map as an ONNX graph, from float32 rows "x" to float32 "scores".
import type { AffineMap } from "../../internal";
import { version } from "./version";

/** The fields of onnx.proto that are written. */
const SCHEMA = `
message Model { optional int64 ir_version = 1; optional string producer_name = 2; optional string producer_version = 3;
  optional Graph graph = 7; repeated Opset opset_import = 8; repeated Entry metadata_props = 14; }
message Opset { optional int64 version = 2; }
message Entry { optional string key = 1; optional string value = 2; }
message Graph { repeated Node node = 1; optional string name = 2; repeated Tensor initializer = 5;
  repeated Value input = 11; repeated Value output = 12; }
message Node { repeated string input = 1; repeated string output = 2; optional string op_type = 4; repeated Attribute attribute = 5; }
message Attribute { optional string name = 1; optional int64 i = 3; optional int32 type = 20; }
message Tensor { repeated int64 dims = 1; optional int32 data_type = 2; optional string name = 8; optional bytes raw_data = 9; }
message Value { optional string name = 1; optional Type type = 2; }
message Type { optional TensorType tensor_type = 1; }
message TensorType { optional int32 elem_type = 1; optional Shape shape = 2; }
message Shape { repeated Dimension dim = 1; }
message Dimension { optional int64 dim_value = 1; optional string dim_param = 2; }`;

const [FLOAT, DOUBLE, INTEGER_ATTRIBUTE] = [1, 11, 2];

const node = (
  opType: string,
  input: string[],
  output: string,
  attributes: Record<string, number>,
): object => ({
  opType,
  input,
  output: [output],
  attribute: Object.entries(attributes).map(([name, i]) => ({ name, i, type: INTEGER_ATTRIBUTE })),
});

const tensor = (name: string, dims: number[], { buffer }: Float64Array): object => ({
  name,
  dims,
  dataType: DOUBLE,
  rawData: Buffer.from(buffer),
});

const rowsOf = (name: string, cols: number): object => ({
  name,
  type: { tensorType: { elemType: FLOAT, shape: { dim: [{ dimParam: "rows" }, { dimValue: cols }] } } },
});

/** It computes in double, as a large offset or whitening would take float32's digits. */
export function toOnnx(
  { weights, offset, normalize }: AffineMap,
  metadata: Record<string, string>,
): Uint8Array {
  // Required here, so that only an export loads it.
  const { parse }: typeof import("protobufjs") = require("protobufjs");
  const graph = {
    name: "pca",
    node: [
      node("Cast", ["x"], "cells", { to: DOUBLE }),
      node("Gemm", ["cells", "weights", "offset"], "raw", { transB: 1 }),
      ...(normalize ? [node("LpNormalization", ["raw"], "unit", { axis: 1, p: 2 })] : []),
      node("Cast", [normalize ? "unit" : "raw"], "scores", { to: FLOAT }),
    ],
    initializer: [
      tensor("weights", [weights.rows, weights.cols], weights.data),
      tensor("offset", [weights.rows], offset),
    ],
    input: [rowsOf("x", weights.cols)],
    output: [rowsOf("scores", weights.rows)],
  };
  const model = {
    irVersion: 7,
    opsetImport: [{ version: 13 }],
    producerName: "pca-native",
    producerVersion: version,
    metadataProps: Object.entries(metadata).map(([key, value]) => ({ key, value })),
    graph,
  };
  return parse(SCHEMA).root.lookupType("Model").encode(model).finish();
}
