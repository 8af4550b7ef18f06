"""Faiss's side of bench/codes.ts, and one judge for both sides' codes.

Usage: codes.py FOLDER COLS BYTES. The folder has rows.f32, and our int8.bin and bits.bin.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

import faiss
import numpy as np

QUERIES = 1000
NEIGHBOURS = 10


def nearest(vectors: Any) -> Any:
    """By cosine, for the first rows, among all the others. Ties go to the earlier row."""
    unit = vectors.astype(np.float32)
    unit /= np.linalg.norm(unit, axis=1, keepdims=True)
    # Equal Hamming distances must stay equal.
    is_bits = vectors.dtype == np.int16
    index = vectors.astype(np.float32) if is_bits else unit
    nearness = index[:QUERIES] @ index.T
    np.fill_diagonal(nearness, -np.inf)
    return np.argsort(-nearness, axis=1, kind="stable")[:, :NEIGHBOURS]


def signs(codes: Any, count: int) -> Any:
    return 2 * np.unpackbits(codes, axis=1)[:, :count].astype(np.int16) - 1


def main() -> None:
    folder, cols, size = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    rows = np.fromfile(folder / "rows.f32", np.float32).reshape(-1, cols)
    truth = nearest(rows)
    bits = min(cols, 8 * size)

    def recall(vectors: Any) -> float:
        return float(
            (nearest(vectors)[:, :, None] == truth[:, None, :]).sum() / truth.size
        )

    quantiser = faiss.index_factory(cols, f"PCAR{size},SQ8")
    quantiser.train(rows)
    times = []
    for _ in range(9):
        start = time.perf_counter()
        codes = quantiser.sa_encode(rows)
        times.append(time.perf_counter() - start)
    itq = faiss.ITQTransform(cols, bits, True)
    itq.train(rows)
    figures = {
        "int8": recall(
            np.fromfile(folder / "int8.bin", np.int8).reshape(len(rows), -1)
        ),
        "bits": recall(
            signs(
                np.fromfile(folder / "bits.bin", np.uint8).reshape(len(rows), -1), bits
            )
        ),
        # Decoding restores the mean, which favours Faiss.
        "sq8": recall(quantiser.sa_decode(codes)),
        "itq": recall(np.where(itq.apply(rows) > 0, 1, -1).astype(np.int16)),
        "seconds": float(np.median(times)),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
