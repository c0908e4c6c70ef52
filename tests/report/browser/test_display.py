"""How the page shows on phones, on paper, in notebooks and without scripts, and for very small and large trees."""

import itertools
import re
import subprocess
from dataclasses import replace

import pytest

from onetree import make_report
from onetree.tree.nodes import Nodes
from tests.report.browser.pages import A4, LAPTOP, PHONE, selected
from tests.report.helpers import (
    ODD_CLASSES,
    ODD_NAMES,
    odd_rows,
    program,
)
from tests.report.scripts import BOXES, CUT_OFF, IS_IN_VIEW, SLIDE
from tests.samples import loans, random_tree

pytestmark = pytest.mark.filterwarnings("ignore::onetree.DataWarning")


@pytest.mark.parametrize("medium", ["screen", "print"])
def test_nothing_is_cut_off_on_a_phone_or_on_a4(visit, credit_report, crowded_report, census, medium):
    odd = make_report(random_tree(odd_rows(), 12, ODD_CLASSES), fit_rows=odd_rows())
    for report in credit_report, crowded_report[1], census[1], odd:
        page = visit(report, PHONE if medium == "screen" else A4)
        page.emulate_media(media=medium)
        assert page.evaluate(CUT_OFF) == []


def test_a_printed_matrix_keeps_its_digits_and_the_first_sheet_is_used(visit, credit_report, tmp_path):
    pdftotext = program("pdftotext")
    page = visit(credit_report)
    page.evaluate(SLIDE, 1)  # paper has the whole tree, whatever the screen shows
    page.pdf(path=tmp_path / "report.pdf", format="A4")
    text = subprocess.check_output([pdftotext, "-layout", tmp_path / "report.pdf", "-"], text=True)
    for name, (first, second) in zip(("grant", "refuse"), credit_report.audit.confusion, strict=True):
        assert re.search(rf"{name} +{first:.0f} +{second:.0f}\b", text)
    assert "All rows" in text.split("\f")[0] and len(set(re.findall(r"Leaf (\d+)", text))) == 12


def test_a_wide_matrix_keeps_its_row_labels_on_a_phone(visit, crowded_report):
    tree, report = crowded_report
    row = visit(report, PHONE).locator("#trust .heat tbody tr").nth(3)
    counts = report.audit.confusion[3]
    shown = row.locator("td:visible").evaluate_all("cells => cells.map(c => [c.dataset.title, c.textContent])")
    assert shown == [[label, f"{n:,.0f}"] for label, n in zip(tree.classes, counts, strict=True) if n]
    assert row.locator("th").inner_text() == tree.classes[3] and row.locator("th").bounding_box()["x"] >= 0


@pytest.mark.parametrize("width", [LAPTOP, PHONE])
def test_a_tapped_boxs_details_appear_beside_it(visit, credit_report, width):
    page = visit(credit_report, width, has_touch=True)
    for box in page.locator(".open").first, page.locator(".leaf").last:
        box.locator(".card b").first.tap()
        card, details = box.locator(".card").bounding_box(), page.locator("#details").bounding_box()
        assert 0 <= details["y"] - card["y"] - card["height"] < 20 and page.evaluate(IS_IN_VIEW, "#details")
        page.tap("#details .close")


@pytest.mark.parametrize("width", [LAPTOP, PHONE])
def test_odd_names_stay_text_and_no_boxes_overlap(visit, width):
    X = odd_rows()
    page = visit(make_report(random_tree(X, 40, ODD_CLASSES), fit_rows=X, title="<i>x</i>"), width)
    page.click("#unfold")
    assert {*ODD_NAMES.values(), *ODD_CLASSES[:2]} <= set(page.locator(".card :is(b, strong)").all_text_contents())
    assert (page.title(), page.locator("img, h1 i, .answer b, td b").count()) == ("<i>x</i>", 0)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    for a, b in itertools.combinations(page.locator(".card").evaluate_all(BOXES), 2):
        assert a[1] <= b[0] or b[1] <= a[0] or a[3] <= b[2] or b[3] <= a[2]


def test_surfaces_state_the_other_values_and_learning_curves_share_a_scale(visit, crowded_report):
    page = visit(crowded_report[1])
    for block in page.locator(".block:has(.surface)").all():
        axes = re.findall(r"measurement_\d", block.locator("h3").inner_text())
        stated = re.findall(r"(measurement_\d) is \d", block.locator(".held").inner_text())
        assert sorted(axes + stated) == crowded_report[0].used_features
    first, second = (chart.locator("text").all_text_contents() for chart in page.locator("#overfitting .chart").all())
    assert first == second and page.locator(".held").count() == 2


def test_no_negative_zero_backtick_or_uneven_digits(visit, pricing):
    tree, model, _, X, y = pricing
    page = visit(make_report(tree.with_notes("Try `max_leaves=64` for more."), model, X, y))
    assert "max_leaves=64" in page.inner_text(".notes code") and "`" not in page.inner_text("body")
    assert not re.search(r"[-−]0(\.0+)?(?![.\d])", " ".join(page.locator("svg text, td").all_text_contents()))
    for heading in "Answer", "Typical gap to model", "True mean":
        texts = page.locator(f'#rules td[data-title="{heading}"]').all_inner_texts()
        assert len({len(text.split()[0].partition(".")[2]) for text in texts}) == 1
    for axis in page.locator(".frame").all():
        ticks = axis.locator('text[text-anchor="end"]').all_text_contents()
        assert len({len(tick.partition(".")[2]) for tick in ticks}) == 1


def test_folding_and_zooming_by_mouse_and_keyboard(visit, credit_report, credit):
    page, tree = visit(credit_report), credit[0]
    page.click("#unfold")
    assert page.locator(".node").count() == tree.n_nodes
    before = page.locator(".card").first.bounding_box()["width"]
    page.click("#zoom-in")
    assert page.locator(".card").first.bounding_box()["width"] == pytest.approx(before * 1.25, rel=0.01)
    page.click('[data-node="0"] .toggle')
    assert page.locator(".node").count() == 1 and page.inner_text(".toggle") == f"+ {tree.n_leaves} leaves"
    page.click("#fold")
    page.focus("#fit")
    for key in "Tab", "ArrowRight", "ArrowDown", "ArrowDown", "Enter":
        page.keyboard.press(key)
    root = tree.node(0)
    assert page.locator(".node").count() == 3 and selected(page) == (root.right if root.left_first else root.left)
    assert page.is_visible("#details")


def test_a_tree_of_25000_leaves_opens_folded(visit):
    tree = random_tree(loans(50)[0][["age", "debt ratio"]], 25_000)
    page = visit(make_report(replace(tree, nodes=Nodes(tree.nodes.label))))
    assert 3 <= page.locator(".node").count() < 130 and page.locator("*").count() < 6000
    page.fill("#search", "leaf 49998")
    assert page.inner_text(".selected .tag") == "Leaf 49998"


def test_a_tree_of_one_leaf(visit):
    tree = random_tree(loans(50)[0], 1)
    assert visit(make_report(tree)).inner_text("#answer") == tree.node(0).prediction


def test_readable_without_javascript(visit, census):
    page = visit(census[1], PHONE, java_script_enabled=False)
    assert page.is_visible(".still svg") and page.is_visible(".summary")
    assert page.locator("#rules tbody tr:visible").count() == census[0].n_leaves
    assert page.locator("input:visible, select:visible, button:visible, #rules .name:not(:visible)").count() == 0


def test_it_works_inside_a_notebook(visit, credit_report):
    page = visit(
        f'<meta charset="utf-8"><link rel="icon" href="data:,"><div hidden>{credit_report._repr_html_()}</div>'
    )
    page.evaluate("document.querySelector('div').hidden = false")
    frame = page.frame_locator("iframe")
    frame.locator(".leaf").first.wait_for()
    frame.locator("nav a").last.click()
    frame.locator("#rules tbody a").first.click()
    frame.locator("#details .back").click()
    frame.locator("#search").fill("grant")
    frame.locator("#search").press("Enter")
    assert frame.locator("#found").inner_text().startswith("2 of")
