"""The SQL export: its columns, its numbers and dates, and the limits of each dialect."""

import re
import sqlite3
from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import pytest
import sqlglot
from hypothesis import given
from hypothesis import strategies as st

from onetree import OneTreeError
from onetree.data.schema import Column, Schema
from onetree.export.checking import check
from onetree.export.sql.dialects import DIALECTS
from tests.export.cases import ODD_TEXT, as_frame, case, grown
from tests.export.rich_cases import RICH, rich

pytestmark = pytest.mark.filterwarnings("ignore::onetree.DataWarning")  # the rows hold unknown values on purpose


@pytest.mark.parametrize("form", ["nested", "tables"])
def test_sql_gives_keys_probabilities_leaves_and_reasons(distilled, form):
    tree, X = distilled
    X = X.assign(id=np.arange(len(X))[::-1])
    options = {"keys": ["id", "age"], "probabilities": True, "leaf": True, "reasons": 2, "form": form}
    with duckdb.connect() as database:
        database.register("given", X)
        database.execute("CREATE SCHEMA risk; CREATE TABLE risk.loans AS FROM given")
        got = database.execute(tree.export("sql", dialect="duckdb", table="risk.loans", **options)).df()
    titles = ["id", "age", "prediction", "probability_bad", "probability_good", "leaf", "reason_1", "reason_2"]
    assert list(got) == titles and got[["id", "age"]].equals(X[["id", "age"]])
    assert got.prediction.tolist() == tree.predict(X).tolist()
    assert (got.prediction == "good").equals(got.probability_good >= 0.3)
    assert np.array_equal(got[titles[3:5]], tree.predict_proba(X)) and np.array_equal(got.leaf, tree.apply(X))
    assert got[titles[6:]].to_numpy(object, na_value=None).tolist() == tree.reasons(X, 2).tolist()


def test_sql_takes_nan_as_missing_and_real_columns_at_full_precision(postgres):
    tree = grown(Schema((Column("x"),)), 30, None, draw=lambda low, high: round((low + high) / 2 + 0.01, 2))
    values = [*tree.splits.threshold.astype(np.float32).tolist(), np.nan]
    table = ", ".join(f"(CAST('{value!r}' AS REAL))" for value in values)
    setup = f"CREATE TEMPORARY TABLE data AS SELECT * FROM (VALUES {table}) AS v (x);"
    wanted = tree.predict(np.array(values)[:, None]).tolist()
    assert list(map(float, postgres.run(setup + tree.export("sql")).split())) == wanted
    assert [v for (v,) in duckdb.connect().execute(setup + tree.export("sql", dialect="duckdb")).fetchall()] == wanted


def test_sql_dates_do_not_depend_on_the_time_zone_of_the_session(postgres):
    tree = grown(Schema((Column("at", "date"),)), 20, (0, 1))
    cuts = tree.splits.threshold[tree.splits.feature >= 0]
    moments = pd.to_datetime(np.r_[cuts - 1, cuts + 1], unit="s", utc=True).round("us").tz_convert("Asia/Tokyo")
    table = ", ".join(f"('{moment.isoformat()}')" for moment in moments)
    wanted = tree.predict(pd.DataFrame({"at": moments})).tolist()
    setup = "SET TIME ZONE 'America/Lima'; CREATE TEMPORARY TABLE data (at TIMESTAMPTZ);"
    setup += f"INSERT INTO data VALUES {table};"
    assert list(map(int, postgres.run(setup + tree.export("sql")).split())) == wanted
    database = sqlite3.connect(":memory:")
    database.executescript(f"CREATE TABLE data (at); INSERT INTO data VALUES {table}")
    assert [v for (v,) in database.execute(tree.export("sql", dialect="sqlite"))] == wanted


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_sqlite_reads_back_any_number(number):
    host, rng = DIALECTS["sqlite"], np.random.default_rng(abs(hash(number)))
    values = [
        number,
        *(round(x, int(k)) for x, k in zip(rng.uniform(0, 1000, 700).tolist(), rng.integers(3, 15, 700), strict=True)),
    ]
    for spell in (host.threshold, host.value):
        assert list(sqlite3.connect(":memory:").execute(f"SELECT {', '.join(map(spell, values))}").fetchone()) == values


@pytest.mark.parametrize("dialect", ["sqlserver", "bigquery", "snowflake"])
def test_other_dialects_parse_with_the_text_intact_and_shallow_cases(dialect):
    read = {"sqlserver": "tsql"}.get(dialect, dialect)
    for name in ("cut-off", "every kind", "odd text", "extremes", "one leaf", "deep", *RICH):
        if name == "words" and dialect in ("sqlserver", "snowflake"):
            continue
        tree = (rich if name in RICH else case)(name)[0]
        more = {"probabilities": tree.has_probabilities, "reasons": 2 * (name == "cut-off"), "keys": ["id"]}
        more["columns"] = {name: f"c{j}" for j, name in enumerate(tree.feature_names) if dialect == "bigquery"}
        (query,) = sqlglot.parse(tree.export("sql", dialect=dialect, table="risk.loans", **more), read=read)
        assert query.named_selects[:2] == ["id", "prediction"]
        assert max(map(case_depth, query.find_all(sqlglot.exp.Case)), default=0) <= 10
        read_columns = {column.name for column in query.find_all(sqlglot.exp.Column) if column.table == "t"}
        assert read_columns - {"id"} == {more["columns"].get(name, name) for name in tree.used_features}
    for text in ODD_TEXT:
        assert spelled(sqlglot.parse_one(DIALECTS[dialect].string(text), read=read)) == text


def case_depth(node):
    return 0 if node is None else isinstance(node, sqlglot.exp.Case) + case_depth(node.parent)


def spelled(node):
    """The text of a constant expression made of strings and character codes."""
    parts = (n for n in node.dfs() if isinstance(n, sqlglot.exp.Literal | sqlglot.exp.National))
    text = "".join(chr(int(part.name)) if part.is_number else part.name for part in parts)
    return text.encode("utf-16", "surrogatepass").decode("utf-16")


def test_a_bushy_tree_is_spread_out_to_stay_within_the_nesting_limit():
    tree, matrix = case("large")
    tree = tree.cut(tree.splits.add_up(np.ones(len(tree.splits), int)) < 12)
    host = replace(DIALECTS["sqlite"], most_nested=3)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(DIALECTS, "sqlite", host)
        expression = tree.export("sql", dialect="sqlite", expression=True)
        assert check(tree, "sql", as_frame(tree, matrix), dialect="sqlite", expression=True).passed
    assert np.cumsum([1 if word == "CASE" else -1 for word in re.findall("CASE|END", expression)]).max() == 3


def test_columns_that_a_database_cannot_tell_apart_need_other_names():
    tree = grown(Schema((Column("age"), Column("Age"))), 8)
    with pytest.raises(OneTreeError, match="cannot tell the columns 'age' and 'Age' apart"):
        tree.export("sql", dialect="duckdb")
    X = pd.DataFrame(np.random.default_rng(0).uniform(-100, 100, (50, 2)), columns=["age", "Age"])
    assert check(tree, "sql", X, dialect="duckdb", columns={"Age": "age_2"}).passed
    assert check(tree, "python", X).passed
