"""The slider that prunes the tree."""

import numpy as np
import pytest

import onetree
from onetree import make_report
from tests.report.browser.pages import nodes_of
from tests.report.helpers import (
    data_of,
    typed,
    with_unknown_values,
)
from tests.report.scripts import SLIDE, TYPE_ROWS

pytestmark = pytest.mark.filterwarnings("ignore::onetree.DataWarning")


def test_the_slider_prunes_every_part_and_has_the_audits_fidelity(visit, credit_report, credit):
    tree, model, _, X, _ = credit
    page, sizes = visit(credit_report), data_of(credit_report)["sizes"]
    opening = nodes_of(page, ".node"), page.locator(".card").first.bounding_box()["width"]
    headline, rows = page.inner_text(".tiles strong"), X.dropna()[:15]
    assert headline in page.inner_text("#size-text") and len(sizes) > 4
    for place, size in enumerate(sizes[:-1]):
        page.evaluate(SLIDE, place)
        pruned = tree.prune(size["leaves"])
        assert f"{np.mean(pruned.predict(X) == model.predict(X)):.1%}" in page.inner_text("#size-text")
        assert [answer for answer, _ in page.evaluate(TYPE_ROWS, typed(rows))] == pruned.predict(rows).tolist()
        assert len(nodes_of(page, "#rules tbody a")) == pruned.n_leaves
        page.evaluate("document.getElementById('unfold').click()")
        assert sorted(nodes_of(page, "#rules tbody a")) == sorted(nodes_of(page, ".leaf"))
    page.evaluate(SLIDE, 3)
    page.click("#show-path")
    assert page.input_value("#slider") == "3" and page.is_visible("#pruned")
    assert page.inner_text(".selected .answer") == page.inner_text("#answer")
    page.reload()
    page.evaluate(SLIDE, 0)
    page.click("#pruned button")
    assert (nodes_of(page, ".node"), page.locator(".card").first.bounding_box()["width"]) == opening


def test_the_slider_defers_as_each_pruned_tree_does(visit, credit, deferring):
    _, model, _, X, _ = credit
    tree = deferring
    report, rows = make_report(tree, model, X), with_unknown_values(X[:12])
    page = visit(report)
    for place, size in enumerate(data_of(report)["sizes"]):
        page.evaluate(SLIDE, place)
        pruned = tree.prune(size["leaves"])
        expected = [answer or "ask the model" for answer in pruned.predict(rows)]
        assert [answer for answer, _ in page.evaluate(TYPE_ROWS, typed(rows))] == expected
        assert f"It answers {1 - pruned.defers(X).mean():.1%} of rows" in page.inner_text("#size-text")


def test_the_slider_uses_each_pruned_trees_own_formulas(visit, pricing):
    _, model, X_fit, X, _ = pricing
    derived = {"pay per year": "income / age"}
    options = {"leaf_model": "linear", "leaf_terms": 2, "max_leaves": 3, "synthetic": 0, "effort": 0.1}
    tree = onetree.distill(model, X_fit, derived=derived, **options)
    report, rows = make_report(tree), with_unknown_values(X[:12])
    page = visit(report)
    for place, size in enumerate(data_of(report)["sizes"]):
        page.evaluate(SLIDE, place)
        pruned = tree.prune(size["leaves"])
        answers = [float(answer.replace(",", "")) for answer, _ in page.evaluate(TYPE_ROWS, typed(rows))]
        assert pruned.has_formulas and answers == pytest.approx(pruned.predict(rows), rel=1e-5)
        shown = page.locator("#row-form [name]:visible").evaluate_all("inputs => inputs.map(input => input.name)")
        assert shown == pruned.used_features


def test_sliding_back_to_a_large_tree_gives_a_readable_view(visit, census):
    page = visit(census[1])
    page.evaluate(SLIDE, 3)
    page.evaluate(SLIDE, 999)
    assert page.evaluate("Number(getComputedStyle(document.getElementById('canvas')).zoom)") >= 0.8
    assert page.evaluate("(v => v.scrollWidth <= v.clientWidth + 1)(document.getElementById('viewport'))")


@pytest.mark.parametrize("monotonic", [None, {"debt ratio": 1, "income": -1}])
def test_the_slider_draws_each_pruned_regression(visit, pricing, monotonic):
    _, model, X_fit, X, _ = pricing
    tree = onetree.distill(model, X_fit, max_leaves=8, synthetic=0, monotonic=monotonic)
    report = make_report(tree, model, X)
    page, said = visit(report), model.predict(X)
    for place, size in enumerate(data_of(report)["sizes"]):
        page.evaluate(SLIDE, place)
        pruned = tree.prune(size["leaves"])
        drawn = [float(text) for text in page.locator(".leaf .answer").all_inner_texts()]
        assert sorted(drawn) == pytest.approx(sorted(pruned.leaf_table.prediction), abs=1e-3)
        assert f"{1 - np.mean((pruned.predict(X) - said) ** 2) / said.var():z.3f}" in page.inner_text("#size-text")
