import os
import shutil

import matplotlib
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import onetree
from tests.report.helpers import fitted
from tests.samples import loans

matplotlib.use("agg")
QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="session")
def credit():
    """A tree, its model, the rows that made both, and new rows with their labels."""
    X, risk = loans(1600)
    y = (risk > 0.8).astype(int)
    y = y.choose(["grant", "refuse"])
    model = fitted(RandomForestClassifier(10, max_depth=6, random_state=0), X[:1000], y[:1000])
    return onetree.distill(model, X[:1000], max_leaves=12, synthetic=0), model, X[:1000], X[1000:], y[1000:]


@pytest.fixture(scope="session")
def pricing():
    """The same for regression."""
    X, risk = loans(1600, seed=1)
    model = fitted(RandomForestRegressor(10, max_depth=6, random_state=0), X[:1000], risk[:1000])
    return onetree.distill(model, X[:1000], max_leaves=12, synthetic=0), model, X[:1000], X[1000:], risk[1000:]


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser, tmp_path):
    """Open a report. The test fails on any console message, script error or request for another file."""
    problems, contexts = [], []

    def open_page(html, width=1366, **options):
        path = tmp_path / f"report-{len(contexts)}.html"
        path.write_text(getattr(html, "html", html), encoding="utf-8")
        contexts.append(browser.new_context(viewport={"width": width, "height": 900}, **options))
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
