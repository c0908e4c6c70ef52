"""The parts of a date are those of its own time zone. pandas gives the right answers."""

import json
from datetime import UTC, timedelta, timezone
from zoneinfo import ZoneInfo

import dateutil.tz
import numpy as np
import pandas as pd
import pytest

import onetree
from onetree import OneTreeError
from onetree.data import frames
from onetree.tree.expressions import evaluate, parse_expression
from tests.samples import clock_changes

QUICK = {"synthetic": 2000, "effort": 0.1, "n_jobs": 1}
PARTS = {"year": "year", "month": "month", "day": "day", "weekday": "day_of_week", "hour": "hour"}
OFFICE = 'if hour(t) <= 11: return "morning"\nelse: return "later"'


def rows_in(zone, count=1200, seed=0):
    rng = np.random.default_rng(seed)
    moments = pd.Timestamp("2024-01-01", tz="UTC") + pd.to_timedelta(rng.integers(0, 366 * 86400, count), "s")
    return pd.DataFrame({"t": moments.tz_convert(zone), "size": rng.random(count)})


def office(rows):
    return np.where(rows.t.dt.hour <= 11, "morning", "later")


def same(got, wanted):
    return np.array_equal(np.asarray(got, object), np.asarray(wanted, object))


@pytest.mark.parametrize(
    "zone", ["Europe/Berlin", "America/St_Johns", "Australia/Lord_Howe", "Pacific/Apia", "Asia/Tokyo", "-03:30", "UTC"]
)
def test_each_part_is_the_one_that_pandas_gives(zone):
    X = pd.DataFrame({"t": clock_changes(zone)})
    in_utc = X.assign(t=X.t.dt.tz_convert("UTC"))
    for part, attribute in PARTS.items():
        for rows, text in (X, f"{part}(t)"), (in_utc, f"{part}(t, '{zone}')"):
            schema = frames.infer_schema(rows)
            got = evaluate(parse_expression(text, schema), schema, frames.encode(schema, rows).T.__getitem__)
            assert np.array_equal(got, getattr(X.t.dt, attribute), equal_nan=True)


@pytest.mark.parametrize(
    ("rules", "name"),
    [
        (ZoneInfo("Asia/Tokyo"), "Asia/Tokyo"),
        (dateutil.tz.gettz("America/New_York"), "America/New_York"),
        (timezone(-timedelta(hours=3, minutes=30)), "-03:30"),
        (ZoneInfo("Etc/GMT-9"), "+09:00"),
        (UTC, "UTC"),
        (None, None),
    ],
)
def test_a_column_knows_its_zone(rules, name):
    X = rows_in(rules, 20)
    for rows in X, X.astype(object), X.to_dict("records"):
        assert frames.infer_schema(rows)[0].zone == name


@pytest.mark.parametrize("zone", ["Europe/Berlin", "+09:00"])
def test_a_model_of_local_hours_gives_a_tree_of_local_hours(zone, tmp_path):
    X, new = rows_in(zone), pd.DataFrame({"t": clock_changes(zone), "size": 0.5}).dropna()
    tree = onetree.distill(office, X, **QUICK)
    assert tree.n_leaves == 2 and tree.audit.fidelity == 1 and not tree.warnings
    assert "hour(t) <= 11" in str(tree) and f"The parts of t are in the time zone {zone}." in str(tree)
    tree.save(tmp_path / "tree.json")
    elsewhere = new.assign(t=new.t.dt.tz_convert("America/Lima"))
    later = onetree.refit(tree, lambda rows: office(rows.assign(t=rows.t.dt.tz_convert(zone))), elsewhere, n_jobs=1)
    for own in tree, onetree.load(tmp_path / "tree.json"), onetree.from_text(tree.export("text"), elsewhere), later:
        for rows in new, elsewhere, new.astype({"t": str}):
            assert same(own.predict(rows), office(new))
    assert same([tree.predict(row)[0] for row in new[::50].to_dict("records")], office(new[::50]))
    assert onetree.audit(tree, office, new, n_jobs=1).fidelity == 1


@pytest.mark.parametrize("kind", ["parquet", "dask", "polars", "arrow dtype", "csv", "text"])
def test_other_tables_keep_the_zone(kind, tmp_path):
    X = rows_in("+05:30" if kind in ("csv", "text") else "America/New_York")
    given, model = tmp_path / f"rows.{kind}", office
    if kind == "parquet":
        X.to_parquet(given)
    elif kind == "csv":
        X.to_csv(given, index=False)
    elif kind == "dask":
        given = pytest.importorskip("dask.dataframe").from_pandas(X, npartitions=3)
    elif kind == "polars":
        given, model = pytest.importorskip("polars").from_pandas(X), lambda rows: office(rows.to_pandas())
    elif kind == "text":
        given, model = X.astype({"t": str}), lambda rows: office(rows.assign(t=pd.to_datetime(rows.t)))
    else:
        given = X.convert_dtypes(dtype_backend="pyarrow")
    tree = onetree.distill(model, given, **QUICK)
    assert tree.n_leaves == 2 and same(tree.predict(X), office(X))
    assert onetree.audit(tree, model, given, n_jobs=1).fidelity == 1
    assert same(onetree.from_text(tree.export("text") if kind == "text" else OFFICE, given).predict(X), office(X))


def test_a_file_with_summer_and_winter_offsets(tmp_path):
    X, path = rows_in("Europe/Berlin"), tmp_path / "rows.csv"
    X.to_csv(path, index=False)
    with pytest.raises(OneTreeError, match="depend on the time zone of 't'.*Parquet"):
        onetree.distill(office, path, **QUICK)

    def converting(rows):
        return office(rows.assign(t=rows.t.dt.tz_convert("Europe/Berlin")))

    tree = onetree.distill(converting, path, derived={"local": "hour(t, 'Europe/Berlin')"}, **QUICK)
    assert tree.n_leaves == 2 and same(tree.predict(X), office(X))
    tree = onetree.distill(office, X, **QUICK)  # this tree knows the zone, so its model can be given the file
    assert onetree.audit(tree, office, path, n_jobs=1).fidelity == 1
    assert onetree.refit(tree, office, path, n_jobs=1).audit.fidelity == 1
    assert onetree.compare(tree, office, path, n_jobs=1).share == 0
    change = onetree.compare(tree, tree.with_split(0, "hour(t) <= 9"), path, synthetic=2000, n_jobs=1).tree
    assert change.n_leaves == 3 and same(change.predict(X) != "same", X.t.dt.hour.isin([10, 11]))


@pytest.mark.filterwarnings("ignore::onetree.DataWarning")
def test_times_with_a_zone_and_times_without_are_not_mixed_up(tmp_path):
    local = rows_in("Asia/Tokyo", 50)
    bare = local.assign(t=local.t.dt.tz_localize(None))
    for made_from, rows, advice in (local, bare, r"tz_localize\('Asia/Tokyo'\)"), (bare, local, r"tz_localize\(None\)"):
        tree = onetree.from_text(OFFICE, made_from)
        rows.to_csv(tmp_path / "rows.csv", index=False)
        for given in rows, rows.astype({"t": str}), rows.iloc[0].to_dict():
            with pytest.raises(OneTreeError, match=advice):
                tree.predict(given)
        for given in rows, tmp_path / "rows.csv":
            for use in onetree.audit, onetree.refit:
                with pytest.raises(OneTreeError, match=advice):
                    use(tree, office, given, n_jobs=1)
        assert len(tree.predict(made_from.assign(t=made_from.t.shift()))) == 50


def test_thresholds_are_in_local_time():
    X = rows_in("America/New_York")
    start = pd.Timestamp("2024-07-01", tz="America/New_York")
    tree = onetree.from_text('if t <= "2024-07-01": return 0\nelse: return 1', X)
    assert tree.predict(pd.DataFrame({"t": [start, start + pd.Timedelta("1s")]})).tolist() == [0, 1]
    assert "t <= 2024-07-01 00:00:00-04:00" in str(tree)
    days = X.assign(t=X.t.dt.normalize())
    assert " 00:00:00-04:00" in str(onetree.distill(lambda rows: rows.t > start, days, derived=None, **QUICK))


@pytest.mark.parametrize("is_file", [False, True])
def test_fit_keeps_the_zone(is_file, tmp_path):
    X = rows_in("Asia/Tokyo", 300)
    table = X.assign(y=(X["size"] > 0.5) & (X.t.dt.month > 3))
    table.to_csv(path := tmp_path / "rows.csv", index=False)
    study = onetree.fit(path if is_file else table, "y", families=["tree_gini"], folds=2, **QUICK)
    assert study.tree.schema[0].zone == ("+09:00" if is_file else "Asia/Tokyo")
    assert (study.tree.predict(X) == table.y).mean() > 0.9


def test_an_unknown_zone_is_named(tmp_path):
    X, path = rows_in("Asia/Tokyo", 20), tmp_path / "tree.json"
    with pytest.raises(OneTreeError, match="no time zone 'Asia/Tokio'"):
        onetree.from_text(OFFICE.replace("(t)", "(t, 'Asia/Tokio')"), X)
    onetree.from_text(OFFICE, X).save(path)
    document = json.loads(path.read_text())
    for zone in "Asia", "../Asia/Tokyo", "+25:00", 9:
        document["columns"][0]["zone"] = zone
        path.write_text(json.dumps(document))
        with pytest.raises(OneTreeError, match="time zone"):
            onetree.load(path)
