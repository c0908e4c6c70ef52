"""The page, driven in headless Chromium. `visit` fails a test on any console message or network request."""

import itertools
import re
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import onetree
from onetree import make_report
from onetree.tree.nodes import Nodes
from onetree.tree.views import Split
from tests.report.helpers import (
    DATED,
    JOBS,
    ODD_CLASSES,
    ODD_NAMES,
    POLICY,
    PRICES,
    data_of,
    odd_rows,
    program,
    typed,
    with_unknown_values,
)
from tests.report.scripts import BOXES, CUT_OFF, IS_IN_VIEW, SLIDE, TYPE_ROWS
from tests.samples import clock_changes, loans, random_tree

pytestmark = pytest.mark.filterwarnings("ignore::onetree.DataWarning")
QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync"]
LAPTOP, PHONE, A4 = 1280, 390, 688  # the last is the sheet less its margins


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = program("chromium", "chromium-browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def visit(browser, tmp_path):
    problems, contexts = [], []

    def open_page(html, width=LAPTOP, **options):
        path = tmp_path / f"report-{len(contexts)}.html"
        path.write_text(getattr(html, "html", html), encoding="utf-8")
        contexts.append(browser.new_context(viewport={"width": width, "height": 800}, **options))
        page = contexts[-1].new_page()
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", problems.append)
        page.on("request", lambda request: request.url == path.as_uri() or problems.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not problems


def selected(page):
    return int(page.get_attribute(".node.selected", "data-node"))


def nodes_of(page, selector):
    return page.locator(selector).evaluate_all("elements => elements.map(e => Number(e.dataset.node))")


def fill_row(page, tree, row):
    for name in tree.used_features:
        field = page.locator(f'#row-form [name="{name}"]')
        field.select_option(label=str(row[name])) if name in ("job", "region", "owner") else field.fill(str(row[name]))


# The first screen.


def test_the_first_screen_has_the_answers_the_main_rules_and_the_fidelity(visit, credit_report, credit):
    page, tree = visit(credit_report), credit[0]
    for selector in "h1", ".summary", "#main-rules", "#how-far":
        assert page.evaluate(IS_IN_VIEW, selector)
    largest = sorted(tree.rules(), key=lambda rule: -rule.rows)[:3]
    assert nodes_of(page, "#main-rules a")[:3] == [rule.node for rule in largest]
    assert "“grant” for" in page.inner_text(".summary") and "debt ratio" in page.inner_text(".summary")
    assert not re.search("Gini|one-leaf|weakest", page.inner_text("body"))


# Lists of categories.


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


# Search.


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


# The slider.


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


# The form.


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


# Phones and paper.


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


# Links and sorting.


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


# Small things.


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
