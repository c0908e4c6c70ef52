"""The form in which a reader tries a row."""

import re

import numpy as np
import pandas as pd
import pytest

import onetree
from onetree import make_report
from tests.report.browser.pages import fill_row, nodes_of, selected
from tests.report.helpers import (
    DATED,
    POLICY,
    PRICES,
    typed,
    with_unknown_values,
)
from tests.report.scripts import IS_IN_VIEW, TYPE_ROWS
from tests.samples import clock_changes, loans, random_tree

pytestmark = pytest.mark.filterwarnings("ignore::onetree.DataWarning")


@pytest.mark.parametrize("classes", [("no", "yes", "maybe"), None])
def test_the_form_equals_predict(visit, classes):
    rng = np.random.default_rng(0)
    X = loans(120)[0].assign(
        opened=pd.Timestamp("1969-06-01") + pd.to_timedelta(rng.integers(0, 10**8, 120), "s"),
        branch=[f"branch {k}" for k in rng.integers(0, 90, 120)],
    )
    tree = random_tree(X, 60, classes)  # its thresholds are values of X, so many rows sit exactly on one
    rows = with_unknown_values(X)
    answers, remarks = zip(*visit(make_report(tree)).evaluate(TYPE_ROWS, typed(rows)), strict=True)
    assert [int(re.match(r"Leaf (\d+)", remark)[1]) for remark in remarks] == tree.route(rows).nodes.tolist()
    if classes:
        assert list(answers) == tree.predict(rows).tolist()
    else:
        assert [float(answer.replace(",", "")) for answer in answers] == pytest.approx(tree.predict(rows), rel=1e-5)


def test_the_form_computes_derived_columns_from_raw_values(visit):
    tree, rows = onetree.from_text(POLICY, DATED), with_unknown_values(DATED[::5])
    page = visit(make_report(tree, fit_rows=DATED))
    assert page.locator("#row-form [name]").count() == len(tree.used_features) == 5
    assert [answer for answer, _ in page.evaluate(TYPE_ROWS, typed(rows))] == tree.predict(rows).tolist()
    page.fill('[name="debt ratio"]', "0.5")
    page.fill('[name="income"]', "40000")
    assert "yearly debt = `debt ratio` * income is 20,000" in page.inner_text("#outcome")
    page.fill('[name="income"]', "")
    assert "(No income given)" in page.inner_text("#outcome")


@pytest.mark.parametrize("zone", ["America/New_York", "+05:30"])
def test_the_form_takes_local_times(visit, zone):
    times = clock_changes(zone).dropna()[-200:].loc[lambda t: t.dt.microsecond == 0]
    rows = pd.DataFrame({"t": times[~times.dt.tz_localize(None).duplicated()]})
    page = visit(make_report(onetree.from_text("return clip(hour(t), 0, 23) + 100 * clip(day(t), 1, 31)", rows)))
    assert f"t ({zone})" in page.inner_text("#row-form")
    answers = page.evaluate(TYPE_ROWS, typed(rows.assign(t=rows.t.dt.tz_localize(None))))
    assert [int(answer.replace(",", "")) for answer, _ in answers] == (rows.t.dt.hour + 100 * rows.t.dt.day).tolist()


def test_the_form_finds_words_in_text(visit):
    rows = pd.DataFrame({"review": ["Late again", "a plate", "so LATE!", "lately", None, "</script> late"]})
    tree = onetree.from_text(
        'classes = ["no", "yes"]\nif contains(review, "late"): return "yes"\nelse: return "no"', rows
    )
    answers = visit(make_report(tree)).evaluate(TYPE_ROWS, typed(rows))
    assert [answer for answer, _ in answers] == tree.predict(rows).tolist()


def test_the_form_clips_formulas_and_defers_as_the_tree_does(visit):
    tree, rows = onetree.from_text(PRICES, DATED), with_unknown_values(DATED[::5])
    page = visit(make_report(tree))
    answers = [answer for answer, _ in page.evaluate(TYPE_ROWS, typed(rows))]
    deferred = tree.defers(rows)
    assert [answer == "ask the model" for answer in answers] == deferred.tolist() and 0 < deferred.mean() < 1
    given = [float(answer.replace(",", "")) for answer in np.array(answers)[~deferred]]
    assert given == pytest.approx(tree.predict(rows)[~deferred].tolist(), rel=1e-5)
    page.select_option('[name="owner"]', label="True")
    page.fill('[name="age"]', "70")
    assert "age is outside this leaf's range, so it counts as 60" in page.inner_text("#outcome")


def test_a_value_that_is_no_number_is_marked_and_gets_no_answer(visit, credit_report):
    page, field = visit(credit_report), '#row-form [name="income"]'
    for text, why in ("abc", "not a number"), ("10k", "not a number"), ("4,7279", "comma"), ("1e999", "too large"):
        page.fill(field, "")
        page.locator(field).press_sequentially(text)
        assert page.get_attribute(field, "aria-invalid") == "true" and why in page.inner_text(f"{field} + small")
        assert "No answer" in page.inner_text("#outcome") and not page.locator("#answer, .taken").count()
    for text, remark in ("47,279", "Read as 47279."), ("90000000", "Far outside the data"), ("-50", "Far outside"):
        page.fill(field, text)
        assert page.get_attribute(field, "aria-invalid") == "false" and remark in page.inner_text(f"{field} + small")
    page.fill(field, "40000")
    page.hover(field)
    page.mouse.wheel(0, -120)
    assert page.input_value(field) == "40000" and not page.inner_text(f"{field} + small")


def test_the_path_in_the_tree_follows_the_form(visit, credit_report, credit):
    page, tree, X = visit(credit_report), credit[0], credit[3].dropna()
    page.locator("#row-form").scroll_into_view_if_needed()
    top = page.locator("#row-form").bounding_box()["y"]
    for _, row in X.groupby(tree.apply(X)).head(1)[:3].iterrows():
        fill_row(page, tree, row)
        explained = tree.explain(row)
        assert page.inner_text("#answer") == explained.prediction
        assert nodes_of(page, ".taken") == list(explained.path) and selected(page) == explained.node
        assert page.locator("#path li").count() == len(explained.path) - 1
    assert page.locator("#row-form").bounding_box()["y"] == pytest.approx(top, abs=2)
    page.click("#show-path")
    assert page.evaluate(IS_IN_VIEW, ".selected .card")
