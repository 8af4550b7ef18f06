"""Writes the files of bench/files.ts, and times pyarrow or pandas on them.

Usage: table_files.py embeddings PATH ROWS | table PATH ROWS COLS | genotypes PATH ROWS COLS | time PATH
"""

import sys
import time

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

DIMENSIONS = 768
random = np.random.default_rng(0)


def write_embeddings(path: str, rows: int) -> None:
    values = random.standard_normal(rows * DIMENSIONS, dtype=np.float32)
    offsets = np.arange(rows + 1, dtype=np.int32) * DIMENSIONS
    vectors = pa.ListArray.from_arrays(offsets, values)
    table = pa.table({"id": np.arange(rows), "embedding": vectors})
    if path.endswith(".parquet"):
        pq.write_table(table, path)
        return
    options = pa.ipc.IpcWriteOptions(compression="lz4")
    with pa.ipc.new_file(path, table.schema, options=options) as writer:
        writer.write_table(table)


def write_table(path: str, rows: int, cols: int) -> None:
    values = random.standard_normal((rows, cols)).round(3)
    frame = pd.DataFrame(values).add_prefix("x")
    if path.endswith(".csv"):
        frame.to_csv(path, index=False)
    elif path.endswith(".jsonl"):
        frame.to_json(path, orient="records", lines=True)
    else:
        frame.to_parquet(path)


def write_genotypes(path: str, rows: int, cols: int) -> None:
    columns = {f"s{i}": random.integers(0, 3, rows, np.int8) for i in range(cols)}
    pq.write_table(pa.table(columns), path)


def print_seconds(path: str) -> None:
    """Of reading it whole, which like our figure includes loading the reader, and then of reading it in batches."""

    def read_whole() -> None:
        if path.endswith(".csv"):
            pd.read_csv(path)
        elif path.endswith(".parquet"):
            pq.read_table(path)
        else:
            pa.ipc.open_file(path).read_all()

    def read_batches() -> None:
        if path.endswith(".parquet"):
            for _ in pq.ParquetFile(path).iter_batches(batch_size=1024):
                pass
        else:
            read_whole()

    for read in [read_whole, read_batches]:
        start = time.perf_counter()
        read()
        print(time.perf_counter() - start)


if __name__ == "__main__":
    task, path, *sizes = sys.argv[1:]
    if task == "embeddings":
        write_embeddings(path, *map(int, sizes))
    elif task == "table":
        write_table(path, *map(int, sizes))
    elif task == "genotypes":
        write_genotypes(path, *map(int, sizes))
    else:
        print_seconds(path)
