"""What users meet: their own rows and types, the options, and the refusals."""

import ctypes
import io
import json
import re
import sqlite3
from datetime import UTC, date, datetime

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import load_workbook
from sklearn.ensemble import HistGradientBoostingClassifier

import onetree
from onetree import LimitError, OneTreeError
from onetree.data.schema import Column, Schema
from onetree.export import names
from onetree.export.checking import verdict
from onetree.export.checking.jobs import Job, Results, call, find
from tests.export.cases import MIXED, as_frame, case, grown, numbers

pytestmark = pytest.mark.filterwarnings("ignore::onetree.DataWarning")  # the rows hold unknown values on purpose


def module(tree, **options):
    scope = {}
    exec(tree.export("python", **options), scope)
    return scope


def test_python_takes_rows_as_pandas_gives_them(distilled):
    tree, X = distilled
    for form in ("nested", "tables"):
        exported = module(tree, form=form)
        for frame in (X, X.convert_dtypes(), X.astype({"debt ratio": "float32"}), X.astype({"owner": str})):
            rows = [
                dict(zip(frame, values, strict=True)) for values in zip(*(frame[c].array for c in frame), strict=True)
            ]
            assert list(map(exported["predict"], rows)) == tree.predict(frame).tolist()
            assert list(map(exported["predict_proba"], rows)) == tree.predict_proba(frame).tolist()


def test_python_and_javascript_read_other_spellings_as_the_tree_does(runtime, tmp_path):
    tree = grown(MIXED, 200, seed=5)
    choices = {
        "amount": [3, "-7.5", 20.25, None],
        "opened": ["2019-03-04", "2021-03-04T05:06:07.5+02:00", "2016-01-01 10:00", None],
        "job": ["clerk", "spy", "", 5, None],
        "grade": [1, 1.0, "1", True, "x", 10, None],
        "rate": [0.5, "0.5", 1, "1", None],
        "owner": [True, "TRUE", "false", 0, 1, "maybe", None],
        "tag": [7, "7", "seven", str(2**60 + 1), None],
    }
    rng = np.random.default_rng(0)
    rows = [{name: values[rng.integers(len(values))] for name, values in choices.items()} for _ in range(400)]
    wanted = [int(tree.route(row).leaves[0]) for row in rows]
    assert list(map(module(tree)["leaf"], rows)) == wanted
    tree.export("javascript", path=tmp_path / "tree.mjs")
    script = f"import {{ leaf }} from './tree.mjs'; console.log(JSON.stringify({json.dumps(rows)}.map(leaf)))"
    with runtime():
        assert json.loads(call([find("node"), "--input-type=module"], tmp_path, script)) == wanted


def test_python_reads_every_type_of_date():
    tree = grown(Schema((Column("day", "date"),)), 60)
    moments = [date(2018, 5, 1), datetime(2020, 1, 1, 5, tzinfo=UTC), np.datetime64("2022-02-02T01:00:00.000000001")]
    for moment in [*moments, pd.Timestamp("2017-01-01", tz="Asia/Tokyo"), pd.NaT]:
        assert module(tree)["leaf"]({"day": moment}) == tree.apply({"day": moment})[0]


def test_an_absent_column_or_junk_is_an_error_and_not_a_missing_value(runtime, tmp_path):
    tree = grown(Schema((Column("age"),)), 4)
    with pytest.raises(KeyError):
        module(tree)["predict"]({"Age": 3})
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        query = tree.export("sql", dialect="sqlite", expression=True)
        sqlite3.connect(":memory:").execute(f"SELECT {query} FROM (SELECT 1 AS other)")
    tree.export("js", path=tmp_path / "tree.mjs")
    with runtime():
        node = find("node")
    for row, complaint in (("{Age: 3}", "has no column"), ("{age: ''}", "must hold a number")):
        with pytest.raises(OneTreeError, match=complaint):
            call([node, "--input-type=module"], tmp_path, f"import {{ predict }} from './tree.mjs'; predict({row})")


@given(st.lists(st.text() | st.sampled_from(["a b", "a_b", "a_b_2", "A B", "if", "é", "e"]), unique=True))
def test_names_become_distinct_identifiers(columns):
    for style in (names.snake, names.camel, names.pascal):
        identifiers = names.distinct(map(style, columns), ["if"])
        assert len(set(identifiers) - {"if"}) == len(columns)
        assert all(name.isidentifier() and name.isascii() for name in identifiers)


@given(st.lists(st.text(st.characters(codec="utf-8")), min_size=2, max_size=6, unique=True))
def test_any_text_stays_text_in_python(texts):
    tree = grown(Schema((Column(texts[0], "category", tuple(texts)),)), 2, texts)
    for text in texts:
        assert module(tree)["predict"]({texts[0]: text}) == tree.predict({texts[0]: text})[0]


def test_c_is_called_with_a_struct_of_the_original_values(runtime, tmp_path):
    tree = grown(Schema((Column("debt ratio"), Column("job", "category", ("nurse", "pilot")))), 12)
    tree.export("c", path=tmp_path / "tree.c")
    with runtime():
        call([find("cc"), "-shared", "-fPIC", "tree.c", "-o", "tree.so"], tmp_path)

    class Row(ctypes.Structure):
        _fields_ = [("debt_ratio", ctypes.c_double), ("job", ctypes.c_char_p)]

    predict = ctypes.CDLL(str(tmp_path / "tree.so")).tree_predict
    predict.restype = ctypes.c_char_p
    for ratio in range(-90, 100, 20):
        for job in ("nurse", "pilot", "spy", None):
            answer = predict(ctypes.byref(Row(ratio, job and job.encode())))
            assert answer.decode() == tree.predict({"debt ratio": ratio, "job": job})[0]


def test_a_workbook_holds_no_formula_of_the_users():
    tree, matrix = case("odd text")
    book = load_workbook(io.BytesIO(tree.export("xlsx", rows=as_frame(tree, matrix[:40]), form="tables")))
    formulas = [cell.value for sheet in book for row in sheet for cell in row if cell.data_type == "f"]
    assert formulas and all(re.match(r'=(INDEX|IF|-1-|""$)', formula) for formula in formulas)
    assert max(map(len, formulas)) < 8192
    assert "=cmd()" in [cell.value for cell in book["Rows"][1]]


def test_a_formula_reads_the_cells_that_it_is_told():
    tree = grown(Schema((Column("a"), Column("b"))), 6)
    assert set(re.findall(r"\b[A-Z]\d+", tree.export("formula", row=7))) == {"A7", "B7"}
    assert set(re.findall(r"\b[A-Z]\d+", tree.export("formula", cells={"a": "F3", "b": "D9"}))) == {"F3", "D9"}


def test_scikit_learns_own_code_agrees_on_the_encoded_rows():
    from sklearn.tree import DecisionTreeClassifier, export_text

    tree, X = case("odd text")[0], as_frame(*case("odd text"))
    estimator = tree.export("sklearn")
    encoded = estimator.encode(X)
    assert DecisionTreeClassifier.predict(estimator, encoded).tolist() == tree.predict(X).tolist()
    assert np.array_equal(estimator.apply(encoded.to_numpy()), estimator.apply(X))
    assert estimator.get_n_leaves() == tree.n_leaves == export_text(estimator, max_depth=99).count("class: ")
    indexes = tree.export("sklearn", class_indexes=True).predict(X)
    assert [tree.classes[k] for k in indexes] == tree.predict(X).tolist()
    assert estimator.feature_importances_.sum() == pytest.approx(1)


def test_plot_tree_draws_it_and_a_cut_off_is_pointed_out():
    from matplotlib.figure import Figure
    from sklearn.tree import plot_tree

    with pytest.warns(UserWarning, match="cut-off of 0.3"):
        estimator = case("cut-off")[0].export("sklearn")
    figure = Figure()
    pytest.importorskip("matplotlib.backends.backend_agg").FigureCanvasAgg(figure)
    boxes = plot_tree(estimator, feature_names=estimator.feature_names_in_, max_depth=2, ax=figure.subplots())
    assert any("samples = " in box.get_text() for box in boxes)


def test_a_check_notices_each_kind_of_difference():
    tree, matrix = case("cut-off")
    job = Job(tree, "python", {}, as_frame(tree, matrix))
    nodes = tree.router.route_matrix(matrix)
    good = Results(tree.answers[nodes].tolist(), tree.leaf_numbers[nodes].tolist(), tree.probabilities[nodes].tolist())
    good.answers[1], good.leaves[2] = 0, -1
    good.probabilities[3][0] += 1e-15
    assert verdict.judge(job, good).differing == (1, 2, 3)


@pytest.mark.parametrize(
    ("name", "format", "options", "error", "words"),
    [
        ("cut-off", "pyton", {}, OneTreeError, "Nearest: 'python'"),
        ("cut-off", "python", {"dialect": "x"}, OneTreeError, "no option 'dialect'"),
        ("cut-off", "sql", {"dialect": "postgress"}, OneTreeError, "Nearest: 'postgres'"),
        ("cut-off", "sql", {"keys": ["prediction"]}, OneTreeError, "name of an output"),
        ("cut-off", "sql", {"expression": True, "leaf": True}, OneTreeError, "only the prediction"),
        ("cut-off", "java", {"name": "my-tree"}, OneTreeError, "ASCII letters"),
        ("cut-off", "formula", {"cells": {"age": "A1+1"}}, OneTreeError, "addresses"),
        ("extremes", "sql", {"probabilities": True}, OneTreeError, "no probabilities"),
        ("every kind", "c", {"embedded": True}, OneTreeError, "dates of 'opened'"),
        ("every kind", "onnx", {"missing": "nurse"}, OneTreeError, "is a category of 'job'"),
        ("deep", "python", {"form": "nested"}, LimitError, "to depth 60"),
        ("deep", "formula", {}, LimitError, "64 levels"),
        ("large", "sql", {"dialect": "bigquery"}, LimitError, "1,048,576 characters"),
        ("large", "sql", {"dialect": "SQL Server"}, LimitError, "65,535"),
        ("large", "xlsx", {"rows": 1_000_000}, LimitError, "formulas"),
    ],
)
def test_refusals_name_the_cause(name, format, options, error, words):
    with pytest.raises(error, match=words):
        case(name)[0].export(format, **options)


def test_a_long_formula_is_refused():
    with pytest.raises(LimitError, match="8,192 characters"):
        grown(numbers(3), 300).export("formula")


def test_a_public_table_as_it_stands(data_folder):
    from benchmarks.common import load_table

    table = load_table(data_folder, "titanic")
    X = table.X.loc[:, [table.X[name].dtype == float or table.X[name].nunique() < 200 for name in table.X]]
    model = HistGradientBoostingClassifier(max_iter=20).fit(X, table.y)
    tree = onetree.distill(model, X, max_leaves=None, synthetic=0, n_jobs=1)
    wanted = tree.predict(X).tolist()
    assert list(map(module(tree)["predict"], X.to_dict("records"))) == wanted
    with duckdb.connect() as database:
        database.register("data", X)
        assert [answer for (answer,) in database.execute(tree.export("sql", dialect="duckdb")).fetchall()] == wanted
