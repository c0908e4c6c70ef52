"""A damaged file gives a table or a clear error. Set ONETREE_MUTATIONS for a longer run."""

import os
import random

import pandas as pd
import pytest

from onetree.data.files import read_table, write_batches
from onetree.data.frames import infer_schema
from onetree.errors import OneTreeError
from tests.samples import loans

PIECES = [b'"', b",", b";", b"\n", b"\r", b"\0", b"\xff", b"\t", b"[" * 2000, b"9" * 400, b"1e999", b"-", b"\\ud800"]
OUR_FAULTS = (TypeError, AttributeError, IndexError, KeyError, StopIteration, ZeroDivisionError, RuntimeError)


def mutate(content, rng):
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at, length = rng.randrange(len(content) + 1), rng.choice([0, 1, 1, 8, 60, len(content)])
        start = rng.randrange(len(content) + 1)
        content[at : at + length] = rng.choice([b"", rng.randbytes(1), rng.choice(PIECES), content[start : start + 50]])
    return bytes(content)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "parquet", "xlsx"])
def test_a_mutated_file_is_read_or_refused(tmp_path, suffix):
    table = loans(15)[0].assign(when=pd.date_range("2024-01-01", periods=15))
    path, rng, refused = tmp_path / f"t.{suffix}", random.Random(suffix), 0
    write_batches([table], path)
    valid, schema, count = path.read_bytes(), infer_schema(table), int(os.environ.get("ONETREE_MUTATIONS", 80))
    for number in range(count):
        path.write_bytes(mutate(valid, rng))
        try:
            assert len(read_table(path, schema if number % 2 else None)) <= 60
        except OneTreeError as error:
            refused += 1
            assert str(error).startswith(f"{path}: ")
            if suffix in ("csv", "tsv", "jsonl"):
                assert not isinstance(error.__cause__, OUR_FAULTS) or isinstance(error.__cause__, RecursionError)
    assert 0 < refused < count
