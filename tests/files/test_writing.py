import csv

import numpy as np
import openpyxl
import pandas as pd
import pytest

from onetree.data.files import read_table, write_batches
from onetree.errors import OneTreeError

TEXTS = ["=1+1", "@home", "+a", "-b", 'a "b", c', "x;=1", "two\nlines", "日本"]
TABLE = pd.DataFrame(
    {
        "=name": TEXTS,
        "count": np.arange(8) - 3,
        "share": [np.nan, *(np.arange(1, 8) / 8)],
        "when": pd.date_range("2024-01-31", periods=8, freq="36h").astype("datetime64[us]"),
        "flag": np.arange(8) > 2,
    }
)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "txt", "csv.gz", "xlsx", "parquet", "jsonl", "json"])
def test_what_is_written_is_read_back(tmp_path, suffix):
    write_batches([TABLE[:3], TABLE[3:3], TABLE[3:]], tmp_path / f"t.{suffix}")
    pd.testing.assert_frame_equal(read_table(tmp_path / f"t.{suffix}"), TABLE)


def test_no_csv_cell_is_a_formula(tmp_path):
    write_batches([pd.DataFrame({"=a": [*TEXTS, "-5", "007", None]})], tmp_path / "t.csv")
    with open(tmp_path / "t.csv", encoding="utf-8", newline="") as file:
        cells = [cell for [cell] in csv.reader(file)]
    assert cells == ["'=a", "'=1+1", "'@home", "'+a", "'-b", *TEXTS[4:], "-5", "007", ""]


def test_excel_text_stays_text(tmp_path):
    write_batches([pd.DataFrame({"=a": [*TEXTS, "007", "#N/A", 10**17 + 1]})], tmp_path / "t.xlsx")
    cells = [cell for [cell] in openpyxl.load_workbook(tmp_path / "t.xlsx").active.rows]
    assert [cell.value for cell in cells] == ["=a", *TEXTS, "007", "#N/A", "100000000000000001"]
    assert {cell.data_type for cell in cells} == {"s"}


@pytest.mark.parametrize("first, second", [(None, "text"), (None, True), (None, 2), (1, 2.5)])
def test_a_column_of_objects_may_show_its_type_late(tmp_path, first, second):
    frames = [pd.DataFrame({"a": [value]}, dtype=object) for value in (first, second)]
    write_batches(frames, tmp_path / "t.parquet")
    assert str(pd.read_parquet(tmp_path / "t.parquet").a[1]).lower() == str(second).lower()


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "jsonl"])
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, suffix):
    def failing():
        yield TABLE
        raise OneTreeError("stop")

    path = tmp_path / f"t.{suffix}"
    path.write_text("old")
    with pytest.raises(OneTreeError, match="stop"):
        write_batches(failing(), path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"
