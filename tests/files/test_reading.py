"""A table as people save it gives the clean table, or an error that names the cell."""

import gzip
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest

from onetree.data.files import read_batches, read_table
from onetree.data.frames import infer_schema
from onetree.data.schema import Column, Schema
from onetree.data.series import respell
from onetree.errors import OneTreeError


def people(n=30):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "age": rng.integers(18, 80, n),
            "net income": np.where(np.arange(n) % 7 == 3, np.nan, rng.normal(2000, 3000, n).round(2)),
            "city": np.resize(["Zürich", "São Paulo", "Lyon, Rhône"], n),
            "joined": pd.date_range("2024-01-05", periods=n, freq="9D").astype("datetime64[us]"),
            "owner": rng.random(n) < 0.5,
        }
    )


CLEAN = people()
TEXT = CLEAN.to_csv(index=False)
HEAD, *LINES = TEXT.splitlines()


def saved(**options):
    return CLEAN.to_csv(index=False, **options)


def income_as(write, **options):
    return CLEAN.assign(**{"net income": CLEAN["net income"].map(write, na_action="ignore")}).to_csv(
        index=False, **options
    )


def read(tmp_path, content, schema=None, name="table.csv", **options):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(path, schema, **options)


FORMS = {
    "plain": TEXT,
    "semicolons and decimal commas": saved(sep=";", decimal=","),
    "tabs and decimal commas": saved(sep="\t", decimal=","),
    "bars": saved(sep="|"),
    "quoted decimal commas": saved(decimal=","),
    "all quoted": saved(quoting=1),
    "space after separator": saved(quoting=1).replace('","', '", "'),
    "byte-order mark": TEXT.encode("utf-8-sig"),
    "utf-16": saved(sep="\t").encode("utf-16"),
    "windows": saved(lineterminator="\r\n"),
    "old mac": saved(lineterminator="\r"),
    "title": "Customers, 2024\n\n" + TEXT,
    "title with semicolons": "Customers, 2024;;;;\n" + saved(sep=";"),
    "details": "Exported,2024-05-01\nBy,Ann\n\n" + TEXT,
    "group names": "person,person,place,place,place\n" + TEXT,
    "units": "\n".join([HEAD, "(years),(EUR),,,-", *LINES]),
    "separator line": "sep=;\n" + saved(sep=";"),
    "code fence": f"```csv\n{TEXT}```\n",
    "empty rows": "\n".join([HEAD, *LINES[:5], "", "  ", ",,,,", *LINES[5:], "", ",,,,"]),
    "trailing separator": TEXT.replace("\n", ",\n"),
    "n/a": saved(na_rep="n/a"),
    "question mark": saved(na_rep=" ? "),
    "stray spaces": TEXT.replace("Zürich", " Zürich ", 1).replace("age,", " age ,"),
    "separate accents": TEXT.replace("ü", "u\u0308", 1),
    "thousands commas": income_as("{:,.2f}".format),
    "thousands points": income_as(lambda v: f"{v:_.2f}".replace(".", ",").replace("_", "."), sep=";"),
    "thousands spaces": income_as(lambda v: f"{v:_.2f}".replace(".", ",").replace("_", "\xa0"), sep=";"),
    "accounting": income_as(lambda v: f"${v:,.2f}" if v > 0 else f"(${-v:,.2f})"),
    "day first": saved(date_format="%d/%m/%Y"),
    "month first": saved(date_format="%m/%d/%y"),
    "dotted dates": saved(date_format="%d.%m.%Y"),
    "month names": saved(date_format="%d %b %Y"),
    "time zone": saved(date_format="%Y-%m-%dT00:00:00Z"),
    "capital booleans": TEXT.replace("True", "TRUE"),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("schema", [None, infer_schema(CLEAN)], ids=["inferred", "schema"])
def test_a_file_as_people_save_it_gives_the_clean_table(tmp_path, form, schema):
    table = read(tmp_path, FORMS[form], schema)
    if schema is not None:  # the cells of a tree's categories are left for the tree to match
        table["city"] = respell(schema[2], table["city"])
    pd.testing.assert_frame_equal(table, CLEAN)


def test_every_format_gives_the_same_table(tmp_path):
    CLEAN.to_excel(tmp_path / "t.XLSX", index=False, startrow=2, startcol=1, engine="openpyxl")
    CLEAN.to_parquet(tmp_path / "t.parquet")
    CLEAN.to_json(tmp_path / "t.jsonl", orient="records", lines=True, date_format="iso")
    CLEAN.to_json(tmp_path / "t.json", orient="records", date_format="iso")
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(TEXT.encode()))
    (tmp_path / "t [1].txt").write_bytes(saved(sep="\t").encode())
    for path in tmp_path.iterdir():
        pd.testing.assert_frame_equal(read_table(path), CLEAN, obj=path.name)


def test_the_sheet_with_the_table_is_read(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the data"])
    sheet = book.create_sheet("data")
    for row in [["a", "b"], *([n, n + 0.125] for n in range(10))]:
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx").b.tolist() == [n + 0.125 for n in range(10)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title\n\n" + TEXT + "\nabout 30,1,Lyon,2024-01-01,True\n", "Row 35, column 'age': 'about 30'"),
        (TEXT + "30,#DIV/0!,Lyon,2024-01-01,True\n", "Row 32, column 'net income': '#DIV/0!'"),
        (TEXT + '30,"12,5",Lyon,2024-01-01,True\n', "'12,5' is not a number like the others"),
        (TEXT + "30,1,Lyon,2024-02-30,True\n", "Row 32, column 'joined': '2024-02-30'"),
        (TEXT + "30,1,Lyon\n", "Row 32 has 3 cells, but the header has 5"),
        (TEXT + "30,1,Lyon,Rhône,2024-01-01,True\n", "Row 32 has 6 cells"),
        (TEXT + '30,1,Lyon,2024-01-01,"True\n' + LINES[0], "Row 32 has a quote"),
        ("a,b\nx,1\ny,2\nz,3\nTotal,6\n", "Row 5 starts with 'Total'"),
        ("a,b\n01/02/2024,1\n03/04/2024,2\n", "Row 2, column 'a': '01/02/2024' may have the day or the month first"),
        ("a;b\n1.234;x\n56;y\n", "'1.234' may have a decimal mark or a thousands separator"),
        ("a;b\n1,234;x\n56;y\n", "'1,234' may have a decimal mark or a thousands separator"),
        ("a,a\n1,2\n", "2 columns are named 'a'"),
        ("\n\n", "empty"),
    ],
    ids=lambda value: value[-25:],
)
def test_a_fault_is_named(tmp_path, content, message):
    with pytest.raises(OneTreeError, match="table.csv: ") as caught:
        read(tmp_path, content)
    assert message in str(caught.value)


def test_other_columns_settle_an_ambiguous_number(tmp_path):
    assert read(tmp_path, "a;b\n1.234;0,5\n56;1,25\n").a.tolist() == [1234, 56]
    assert read(tmp_path, "a;b\n1.234;0.5\n56;1.25\n").a.tolist() == [1.234, 56]


def test_a_missing_value_in_the_only_column_keeps_its_row(tmp_path):
    np.testing.assert_array_equal(read(tmp_path, 'x\n1\n""\n\n2\n\n').x, [1, np.nan, np.nan, 2])


def test_a_formula_that_was_never_computed_is_not_a_missing_value(tmp_path):
    pd.DataFrame({"a": [1, 2], "b": ["=A2*2", "=A3*2"]}).to_excel(tmp_path / "t.xlsx", index=False, engine="openpyxl")
    with pytest.raises(OneTreeError, match="Row 2 has the formula '=A2"):
        read_table(tmp_path / "t.xlsx")


def test_floats_are_read_to_the_last_bit(tmp_path):
    numbers = np.random.default_rng(0).normal(size=500) * 10.0 ** np.arange(-250, 250)
    assert read(tmp_path, "x\n" + "\n".join(map(repr, numbers.tolist()))).x.tolist() == numbers.tolist()


def test_codes_stay_text_without_a_schema(tmp_path):
    rows = "007,NA,0,12345678901234567891,5%\n123,EU,1,2,10%\n456,APAC,3+,3,12.5%\n"
    table = read(tmp_path, "code,region,children,key,rate\n" + rows * 5).head(3)
    assert table.to_dict("list") == {
        "code": ["007", "123", "456"],
        "region": ["NA", "EU", "APAC"],
        "children": ["0", "1", "3+"],
        "key": ["12345678901234567891", "2", "3"],
        "rate": [0.05, 0.1, 0.125],
    }


def test_a_schema_gives_names_kinds_and_categories(tmp_path):
    schema = Schema(
        (
            Column("Agent", "category", ("007", "7", "NA", " spaced", "Female")),
            Column("loan_grade", "category", (1, 2)),
            Column("amount"),
        )
    )
    text = "id,AGENT ,Loan Grade,amount,y\n0012,007,1.0,001,1\n1.50,NA,2,2,0\nn/a,spaced,3,n/a,1\n"
    text += ",FEMALE,,4,0\n9,new,1,5,0"
    table = read(tmp_path, text, schema, also=["Y"])
    expected = {
        "id": ["0012", "1.50", "n/a", None, "9"],
        "Agent": ["007", "NA", "spaced", "FEMALE", "new"],
        "loan_grade": [1, 2, 3, np.nan, 1],
        "amount": [1, 2, np.nan, 4, 5],
        "Y": [1, 0, 1, 0, 0],
    }
    pd.testing.assert_frame_equal(table, pd.DataFrame(expected))
    assert list(read(tmp_path, text, schema, keep=())) == schema.names
    with pytest.raises(OneTreeError, match="no column 'amout'. Nearest: 'amount'"):
        read(tmp_path, text, schema, also=["amout"])


def test_a_file_without_a_header_loses_no_row(tmp_path):
    assert read(tmp_path, "5.1,3.5,a\n4.9,3.0,b\n").to_dict("list") == {
        "x0": [5.1, 4.9],
        "x1": [3.5, 3.0],
        "x2": ["a", "b"],
    }
    assert list(read(tmp_path, "0,1,2\n4.9,3.0,1\n")) == ["0", "1", "2"]
    assert list(read(tmp_path, ",a,b\n0,1,2\n1,3,4\n")) == ["Unnamed: 0", "a", "b"]


def test_batches_keep_their_order_and_dtypes(tmp_path, monkeypatch):
    monkeypatch.setattr("onetree.data.files.delimited.BLOCK", 300)
    monkeypatch.setattr("onetree.data.files.json_records.BATCH_CELLS", 100)
    monkeypatch.setattr("onetree.data.files.parquet.BATCH_ROWS", 25)
    late = np.arange(200) > 150
    table = pd.DataFrame(
        {
            "n": pd.array(np.where(late, None, np.arange(200)), "Int64"),
            "late": np.where(late, "word", None),
            "flag": np.where(late, None, True),
            "note": [f'line\n"{n}", end' for n in range(200)],
        }
    )
    table.to_csv(tmp_path / "t.csv", index=False)
    table.to_parquet(tmp_path / "t.parquet")
    rows = json.loads(table.to_json(orient="records"))
    lines = (json.dumps({key: value for key, value in row.items() if value is not None}) for row in rows)
    (tmp_path / "t.jsonl").write_text("\n".join(lines))
    for path in tmp_path.iterdir():
        for schema in None, infer_schema(table), ["note"]:
            batches = list(read_batches(path, schema))
            assert len(batches) > 3
            assert all(batch.dtypes.equals(batches[0].dtypes) for batch in batches), path.name
            whole = pd.concat(batches)
            assert whole.index.tolist() == list(range(200))
            assert whole.note.tolist() == table.note.tolist()
            assert whole.late.notna().tolist() == whole.n.isna().tolist() == late.tolist()


def test_a_folder_and_a_pattern_are_one_table(tmp_path):
    for part, x in (10, 2.5), (2, 1):
        (tmp_path / f"year={2000 + part}").mkdir()
        pd.DataFrame({"x": [x]}, index=[7]).to_parquet(tmp_path / f"year={2000 + part}" / "0.parquet")
        pd.DataFrame({"x": [x], "y": ["a"]}).to_csv(tmp_path / f"part-{part}.csv", index=False)
    assert read_table(tmp_path).to_dict("list") == {"x": [1, 2.5], "year": [2002, 2010]}
    assert read_table(tmp_path / "part-*.csv").x.tolist() == [1, 2.5]
    pd.DataFrame({"z": [1]}).to_parquet(tmp_path / "year=2002" / "1.parquet")
    with pytest.raises(OneTreeError, match="Column 'x' is in only one of"):
        read_table(tmp_path)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_a_table_with_no_rows_gives_one_empty_batch(tmp_path, suffix):
    path = tmp_path / f"t.{suffix}"
    getattr(CLEAN.head(0), f"to_{suffix}".replace("xlsx", "excel"))(path, index=False)
    [batch] = read_batches(path, infer_schema(CLEAN))
    assert batch.shape == (0, 5)


def test_missing_and_unknown_files_are_named(tmp_path):
    with pytest.raises(OneTreeError, match="no such file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(OneTreeError, match="known suffix"):
        read(tmp_path, TEXT, name="table.doc")


@pytest.mark.parametrize("schema", [None, [], [Column("city", "category", ("Lyon",))]])
def test_missing_text_is_nan_and_not_none(tmp_path, schema):
    assert np.isnan(read(tmp_path, "age,city\n30,Lyon\n40,\n", schema)["city"][1])


def test_a_formula_far_down_the_sheet_is_found_too(tmp_path):
    table = pd.DataFrame({"a": range(300), "b": [*range(299), "=A301*2"]})
    table.to_excel(tmp_path / "t.xlsx", index=False, engine="openpyxl")
    with pytest.raises(OneTreeError, match="Row 301 has the formula '=A301"):
        read_table(tmp_path / "t.xlsx")


@pytest.mark.parametrize(("early", "late"), [("2.500", "1.234.567"), ('"2,500"', '"0,5"')])
def test_a_later_batch_cannot_change_what_earlier_numbers_meant(tmp_path, monkeypatch, early, late):
    monkeypatch.setattr("onetree.data.files.delimited.BLOCK", 100)
    (tmp_path / "t.csv").write_text("a,b\n" + f"{early},x\n" * 50 + f"{late},x\n" * 50)
    with pytest.raises(OneTreeError, match="Row 52, column 'a'.*not a number like the others"):
        list(read_batches(tmp_path / "t.csv"))
