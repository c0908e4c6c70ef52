"""Finding one's way: the first screen, lists of categories, search, links and sorting."""

import re

import numpy as np
import pytest

from onetree.tree.views import Split
from tests.report.browser.pages import LAPTOP, PHONE, nodes_of, selected
from tests.report.helpers import (
    JOBS,
)
from tests.report.scripts import IS_IN_VIEW

pytestmark = pytest.mark.filterwarnings("ignore::onetree.DataWarning")


def test_the_first_screen_has_the_answers_the_main_rules_and_the_fidelity(visit, credit_report, credit):
    page, tree = visit(credit_report), credit[0]
    for selector in "h1", ".summary", "#main-rules", "#how-far":
        assert page.evaluate(IS_IN_VIEW, selector)
    largest = sorted(tree.rules(), key=lambda rule: -rule.rows)[:3]
    assert nodes_of(page, "#main-rules a")[:3] == [rule.node for rule in largest]
    assert "“grant” for" in page.inner_text(".summary") and "debt ratio" in page.inner_text(".summary")
    assert not re.search("Gini|one-leaf|weakest", page.inner_text("body"))


def test_every_list_opens_in_full_by_touch_and_names_with_commas_stay_apart(visit, census):
    tree, report = census
    page = visit(report, PHONE, has_touch=True)
    split = next(view for view in tree.walk() if isinstance(view, Split) and view.column.name == "job")
    names = split.conditions[0].phrase().names
    page.fill("#search", f"node {split.left}")
    page.tap(".selected .card b")
    for place in ".selected > .card", "#details .steps li:last-child":
        assert page.locator(f"{place} .name:visible").count() < len(names)
        page.tap(f"{place} .more")
        assert page.locator(f"{place} .name:visible").all_inner_texts() == names
    for place in "#main-rules", "#path", "#rules":
        for button in page.locator(f"{place} .more").all()[:3]:
            button.tap()
            clause = button.locator("..")
            assert clause.locator(".name:visible").count() == clause.locator(".name").count() > 5
            assert {name.strip('"') for name in clause.locator(".name").all_inner_texts()} <= set(JOBS)


@pytest.mark.parametrize("width", [LAPTOP, PHONE])
def test_each_match_comes_into_the_window(visit, census, width):
    tree, report = census
    page, seen = visit(report, width), []
    splits = {view.node for view in tree.walk() if isinstance(view, Split) and view.column.name == "age"}
    page.fill("#search", "AGE")  # "mortgage" holds it too, but a whole name wins
    for place in range(len(splits)):
        assert page.inner_text("#found") == f"{place + 1} of {len(splits)}"
        assert page.evaluate(IS_IN_VIEW, ".selected .card") and page.evaluate(IS_IN_VIEW, "#search")
        seen.append(selected(page))
        page.keyboard.press("Enter")
    assert set(seen) == splits


def test_search_ignores_underscores_knows_unused_columns_and_skips_what_a_category_cannot_reach(visit, census):
    tree, report = census
    page = visit(report)
    page.fill("#search", "hours per week")
    assert tree.node(selected(page)).column.name == "hours_per_week"
    page.fill("#search", "net worth")
    assert page.inner_text("#found") == "The tree does not use net_worth."
    page.fill("#search", "zebra")
    assert page.inner_text("#found") == "Nothing found."

    def reached(node, code):
        view = tree.node(node)
        if not isinstance(view, Split):
            return []
        if view.column.name != "job":
            return reached(view.left, code) + reached(view.right, code)
        return [node, *reached(view.left if view.categories_left[code] else view.right, code)]

    job = tree.schema[tree.schema.index("job")]
    expected = reached(0, job.categories.index("Diver, I"))
    assert len(expected) < sum(isinstance(view, Split) and view.column is job for view in tree.walk())
    page.fill("#search", "diver, i")
    found = []
    for _ in expected:
        found.append(selected(page))
        page.keyboard.press("Enter")
    assert sorted(found) == sorted(expected) and page.inner_text("#found") == f"1 of {len(expected)}"


def test_every_named_leaf_is_a_link_is_in_a_table_and_back_returns(visit, crowded_report):
    page = visit(crowded_report[1])
    listed = set(nodes_of(page, "#rules tbody a"))
    assert len(listed) < 300 and set(nodes_of(page, "a[data-node]")) <= listed
    for text in page.locator(".lead, #how-far > p").all():
        assert len(re.findall(r"leaf\s\d", text.inner_text())) == text.locator("a").count()
    link = page.locator("#trust .lead a")
    (weakest,) = nodes_of(page, "#trust .lead a")
    assert weakest in nodes_of(page, "#trust tbody a")
    for go_back in page.go_back, lambda: page.click("#details .back"):
        link.scroll_into_view_if_needed()
        top = link.bounding_box()["y"]
        link.click()
        assert selected(page) == weakest and page.evaluate(IS_IN_VIEW, ".selected .card")
        go_back()
        page.wait_for_selector("#details", state="detached")
        assert link.bounding_box()["y"] == pytest.approx(top, abs=2)


def test_sorting_shows_its_arrow_scrolls_to_the_top_and_orders_numbers(visit, crowded_report):
    page = visit(crowded_report[1])
    page.locator("#rules .scroll").evaluate("box => box.scrollTop = 900")
    button = page.locator("#rules .titles th:first-child button")
    for arrow, step in ("▲", 1), ("▼", -1):
        button.click()
        nodes = nodes_of(page, "#rules tbody a")
        assert nodes == sorted(nodes)[::step] and min(nodes) < 100 < max(nodes)
        assert arrow in button.evaluate("button => getComputedStyle(button, '::after').content")
        assert page.locator("#rules .scroll").evaluate("box => box.scrollTop") == 0
    page.click("#rules .titles th:nth-child(3) button")
    bounds = [
        re.match(r"> (\d+)|≤|any$", text.replace("\xa0", " "))
        for text in page.locator("#rules td:nth-child(3)").all_inner_texts()
    ]
    lows = [np.inf if found[0] == "any" else int(found[1] or -1) for found in bounds if found]
    assert lows == sorted(lows) and len(set(lows)) > 2


def test_the_decision_table_says_what_the_rules_say(visit, credit_report, credit):
    page, rules = visit(credit_report), {rule.node: rule for rule in credit[0].rules()}
    header = page.locator("#rules .titles th").all_inner_texts()
    assert set(header[1 : header.index("Answer")]) == set(credit[0].used_features)
    for row in page.locator("#rules tbody tr").all():
        cells = dict(zip(header, row.locator("td").all_inner_texts(), strict=True))
        rule = rules.pop(int(cells["Leaf"]))
        tests = {condition.name: condition for condition in rule.conditions}
        assert (cells["Answer"], cells["Chance of refuse"][:-1]) == (
            rule.prediction,
            f"{rule.probability * 100:.{cells['Chance of refuse'].count('.')}f}",
        )
        for name in credit[0].used_features:
            parts = (
                [value for _, value in tests[name].bounds()] + tests[name].phrase().names if name in tests else ["any"]
            )
            assert all(part in cells[name] for part in parts)
    assert not rules
