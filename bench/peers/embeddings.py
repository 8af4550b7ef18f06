"""Writes the benchmarks' real embeddings: `embeddings.py WORDNET.tgz FOLDER`.

The word vectors are Explosion's, from spaCy's en_core_web_lg (CC0).
The definitions are from Princeton University's WordNet 3.1 (WordNet licence).
"""

import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import spacy

ROWS = {"usual": 60_000, "shifted": 20_000}
# WordNet's numbers for the nouns of animals, the body, food, plants and substances.
NATURE = {"05", "08", "13", "20", "27"}


def words(nlp: Any) -> Iterator[tuple[str, Any]]:
    """Words in lower case shift to capitalised ones, which are mostly names."""
    vectors = nlp.vocab.vectors
    for key, row in sorted(vectors.key2row.items(), key=lambda pair: pair[1]):
        word = nlp.vocab.strings[key]
        if word.isalpha() and (word.islower() or word.istitle()):
            yield "usual" if word.islower() else "shifted", vectors.data[row]


def definitions(nlp: Any, wordnet: str) -> Iterator[tuple[str, Any]]:
    """A text is the mean of its words' vectors, so all share a strong direction."""
    with tarfile.open(wordnet) as archive:
        for part in ("noun", "verb", "adj", "adv"):
            for line in archive.extractfile(f"package/dict/data.{part}") or ():
                head, _, gloss = line.decode().partition(" | ")
                if gloss:
                    group = "shifted" if head.split()[1] in NATURE else "usual"
                    yield group, nlp.make_doc(gloss.strip()).vector


def save(folder: Path, name: str, rows: Iterator[tuple[str, Any]]) -> None:
    # Equal rows would tie as neighbours, and a zero row has no cosine.
    distinct: dict[bytes, tuple[str, Any]] = {}
    for group, row in rows:
        if row.any():
            distinct.setdefault(row.tobytes(), (group, row))
    random = np.random.default_rng(0)
    for wanted, count in ROWS.items():
        found = [row for group, row in distinct.values() if group == wanted]
        # The commonest words come first; the definitions have no such order.
        pool = np.array(found[:count] if name == "words" else found)
        np.save(folder / f"{name}-{wanted}.npy", random.permutation(pool)[:count])


def main() -> None:
    wordnet, folder = sys.argv[1], Path(sys.argv[2])
    nlp = spacy.load("en_core_web_lg")
    save(folder, "words", words(nlp))
    save(folder, "definitions", definitions(nlp, wordnet))


if __name__ == "__main__":
    main()
