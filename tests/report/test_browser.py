"""The page, driven in headless Chromium. `visit` fails a test on any console message or network request."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import onetree
from onetree import make_report
from onetree.tree.nodes import Nodes
from tests.report.helpers import ODD_CLASSES, ODD_NAMES, data_of, odd_rows
from tests.samples import loans, random_tree

TYPE_ROWS = """rows => rows.map(row => {
  const form = document.getElementById("row-form");
  for (const input of form.elements) {
    const value = row[input.name];
    if (input.tagName !== "SELECT") input.value = value ?? "";
    else if (value === null) input.value = "";
    else ([...input.options].find(o => o.text === value) ?? [...input.options].at(-2)).selected = true;
  }
  form.dispatchEvent(new Event("input"));
  return [document.getElementById("answer").textContent, document.querySelector("#outcome p").textContent];
})"""
BOXES = "elements => elements.map(e => e.getBoundingClientRect()).map(r => [r.left, r.right, r.top, r.bottom])"


def typed(value):
    return None if pd.isna(value) else value.isoformat() if isinstance(value, pd.Timestamp) else str(value)


@pytest.fixture(scope="module")
def report(credit):
    tree, model, X, X_new, y_new = credit
    return make_report(tree, model, X_new, y_new, fit_rows=X)


@pytest.mark.parametrize("classes", [("no", "yes", "maybe"), None])
def test_what_if_equals_predict(visit, classes):
    rng = np.random.default_rng(0)
    X = loans(300)[0].assign(
        opened=pd.Timestamp("1969-06-01") + pd.to_timedelta(rng.integers(0, 10**8, 300), "s"),
        branch=[f"branch {k}" for k in rng.integers(0, 90, 300)],
    )
    tree = random_tree(X, 150, classes)  # its thresholds are values of X, so many rows sit exactly on one
    above = X.assign(**{"debt ratio": np.nextafter(X["debt ratio"], 2), "region": "abroad", "branch": "new"})
    rows = pd.concat([X, above, X.astype(object).mask(rng.random(X.shape) < 0.3)], ignore_index=True)
    records = [{name: typed(value) for name, value in row.items()} for row in rows.to_dict("records")]
    answers, remarks = zip(*visit(make_report(tree)).evaluate(TYPE_ROWS, records), strict=True)
    assert [int(remark.split()[1].strip(".,")) for remark in remarks] == tree.apply(rows).tolist()
    if classes:
        assert list(answers) == tree.predict(rows).tolist()
    else:
        assert [float(answer.replace(",", "")) for answer in answers] == pytest.approx(tree.predict(rows), rel=1e-5)


def test_typing_a_row_shows_its_path_and_bad_input_gets_no_answer(visit, report, credit):
    page, tree, row = visit(report), credit[0], credit[3].dropna().iloc[0]
    for name in tree.used_features:
        field = page.locator(f'#row-form [name="{name}"]')
        field.select_option(label=str(row[name])) if name in ("job", "region", "owner") else field.fill(str(row[name]))
    explained = tree.explain(row)
    assert page.inner_text("#answer") == explained.prediction
    assert page.locator("#path li").count() == len(explained.path) - 1
    page.click("#show-path")
    assert page.get_attribute(".node.selected", "data-node") == str(explained.node)
    page.locator("#row-form input").first.press_sequentially("e-")
    assert "No answer" in page.inner_text("#outcome")


def test_folding_by_mouse_and_keyboard(visit, report, credit):
    page, tree = visit(report), credit[0]
    page.click("#unfold")
    assert page.locator(".node").count() == 2 * tree.n_leaves - 1
    page.click('[data-node="0"] .toggle')
    assert page.locator(".node").count() == 1
    assert page.inner_text(".toggle") == f"+ {tree.n_leaves} leaves"
    page.click("#fold")
    page.focus("#fit")
    for key in "Tab", "ArrowDown", "ArrowRight":
        page.keyboard.press(key)
    assert page.locator(".node").count() == 3
    assert page.evaluate("document.activeElement.parentNode.dataset.node") == str(tree.splits.right[0])


@pytest.mark.parametrize("monotonic", [None, {"debt ratio": 1, "income": -1}])
def test_slider_draws_each_pruned_tree(visit, pricing, monotonic):
    tree = onetree.distill(pricing[1], pricing[2], max_leaves=12, synthetic=0, monotonic=monotonic)
    report = make_report(tree)
    page, sizes = visit(report), data_of(report)["sizes"]
    assert len(sizes) > 4
    for place, size in enumerate(sizes):
        page.fill("#slider", str(place))
        pruned = tree.prune(size["leaves"])
        drawn = [float(text) for text in page.locator(".leaf strong").all_inner_texts()]
        assert drawn == pytest.approx(pruned.answers[pruned.leaves], rel=1e-3)
        assert f"{dict(tree.frontier)[size['leaves']]:.3f}" in page.inner_text("#size-text")


def test_zoom_search_sort_and_links(visit, report, credit):
    page, tree = visit(report), credit[0]
    before = page.locator(".card").first.bounding_box()["width"]
    page.click("#zoom-in")
    assert page.locator(".card").first.bounding_box()["width"] == pytest.approx(before * 1.25, rel=0.01)
    page.click("#fold")
    page.fill("#search", "REFUSE")
    page.press("#search", "Enter")
    assert page.inner_text("#found") == f"2 of {np.sum(tree.answers[tree.leaves] == 'refuse')}"
    assert page.inner_text(".selected strong") == "refuse"
    page.click("#rules th:first-child button")
    assert page.locator("#rules td:first-child").all_inner_texts() == list(map(str, range(tree.n_leaves)))
    page.click("#rules th:last-child button")
    agreements = [entry.agreement for entry in report.audit.per_leaf if entry.agreement is not None]
    assert page.inner_text("#rules td:last-child").startswith(f"{min(agreements):.1%}")
    page.fill("#slider", "0")
    page.click('#rules [data-leaf="3"]')
    assert page.inner_text("#details h3").startswith("Leaf 3")


@pytest.mark.parametrize("width", [1366, 360])
def test_odd_names_stay_text_and_nothing_overlaps(visit, width):
    X = odd_rows()
    page = visit(make_report(random_tree(X, 40, ODD_CLASSES), fit_rows=X, title="<i>x</i>"), width)
    page.click("#unfold")
    assert {*ODD_NAMES.values(), *ODD_CLASSES[:2]} <= set(page.locator(".card strong").all_text_contents())
    assert (page.title(), page.locator("img, h1 i, .card b").count()) == ("<i>x</i>", 0)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    for a, b in itertools.combinations(page.locator(".node, .branch").evaluate_all(BOXES), 2):
        assert a[1] <= b[0] or b[1] <= a[0] or a[3] <= b[2] or b[3] <= a[2]


def test_a_tree_of_25000_leaves_opens_folded(visit):
    tree = random_tree(loans(50)[0][["age", "debt ratio"]], 25_000)
    page = visit(make_report(replace(tree, nodes=Nodes(tree.nodes.label))))
    assert 3 <= page.locator(".node").count() < 130
    assert page.locator("*").count() < 6000
    page.fill("#search", "leaf 24999")
    assert page.inner_text(".selected .tag") == "leaf 24999"


def test_a_tree_of_one_leaf(visit):
    tree = random_tree(loans(50)[0], 1)
    assert visit(make_report(tree)).inner_text("#answer") == tree.answers[0]


def test_readable_without_javascript_and_in_print(visit, report, credit):
    printed = visit(report)
    printed.emulate_media(media="print")
    for page in visit(report, 360, java_script_enabled=False), printed:
        assert page.is_visible(".still svg") and page.is_visible("#frontier") and page.is_visible(".summary")
        assert page.locator("#rules tbody tr:visible").count() == credit[0].n_leaves
        assert page.locator("input:visible, select:visible").count() == 0


def test_it_works_inside_a_notebook(visit, report):
    page = visit(f'<meta charset="utf-8"><link rel="icon" href="data:,"><div hidden>{report._repr_html_()}</div>')
    page.evaluate("document.querySelector('div').hidden = false")
    frame = page.frame_locator("iframe")
    frame.locator(".leaf").first.wait_for()
    frame.locator("nav a").last.click()
    frame.locator("#search").fill("grant")
    frame.locator("#search").press("Enter")
    assert frame.locator("#found").inner_text().startswith("2 of")
