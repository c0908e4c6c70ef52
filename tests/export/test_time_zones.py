"""Exports take dates apart in local time, or say that they cannot. pandas gives the right answers."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import onetree
from onetree.export.checking import databases, verdict
from onetree.export.checking.jobs import Job
from tests.samples import clock_changes

CHANGING, FIXED = ["Europe/Berlin", "America/St_Johns", "CET"], ["+09:00", "-03:30"]
WITH_RULES = [("python", {}), ("javascript", {}), ("java", {}), ("go", {}), ("sql", {"dialect": "duckdb"})]
WITH_RULES += [("sql", {"dialect": "postgres"})]
WITHOUT_RULES = [("c", {}), ("rust", {}), ("sql", {"dialect": "sqlite"}), ("onnx", {}), ("xlsx", {})]
WITHOUT_RULES += [pytest.param("pmml", {}, marks=pytest.mark.slow)]


def clock(zones):
    """A tree whose answer spells out the local time, some rows, and their answers."""
    times = {f"t{j}": clock_changes(zone)[-800:].reset_index(drop=True) for j, zone in enumerate(zones)}
    X = pd.concat([pd.DataFrame(times).assign(which=j) for j in range(len(zones))], ignore_index=True)
    lines, wanted = [], []
    for j, (name, own) in enumerate(times.items()):
        digits = f"month({name}) * 1e5 + day({name}) * 1000 + weekday({name}) * 100 + hour({name})"
        lines += [f"derive clock{j} = {digits}"]
        wanted += (own.dt.month * 1e5 + own.dt.day * 1000 + own.dt.day_of_week * 100 + own.dt.hour).fillna(0).tolist()
    for j in range(len(zones)):
        test = "else" if j == len(zones) - 1 else f"{'elif' if j else 'if'} which <= {j}"
        lines += [f"{test}: return clip(clock{j}, 0, 2e6, missing=0)"]
    return onetree.from_text("\n".join(lines), X), X, wanted


def answers(zones, format, options, request, folder):
    tree, X, wanted = clock(zones)
    run = verdict.RUNNERS[format]
    if options.get("dialect") == "postgres":
        server = request.getfixturevalue("postgres")
        run = partial(databases.run_sql, database=server)
    return run([Job(tree, format, options, X, strict=True)], folder)[0].answers, wanted


@pytest.mark.parametrize(("format", "options"), WITH_RULES)
def test_hosts_that_know_the_zones(format, options, runtime, request, tmp_path):
    with runtime():
        assert np.array_equal(*answers(CHANGING + FIXED, format, options, request, tmp_path))


@pytest.mark.parametrize(("format", "options"), WITHOUT_RULES)
def test_other_hosts_take_a_fixed_offset_and_refuse_the_rest(format, options, runtime, request, tmp_path):
    with pytest.raises(onetree.OneTreeError, match=r"time zone Europe/Berlin.*tz_localize\(None\)"):
        clock(CHANGING)[0].export(format, **options)
    with runtime():
        assert np.array_equal(*answers(FIXED, format, options, request, tmp_path))
