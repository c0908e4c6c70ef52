"""The rules as CSV and Markdown."""

import io
import re

import numpy as np
import pandas as pd
import pytest

from tests.export.cases import case
from tests.samples import loans, random_tree

pytestmark = pytest.mark.filterwarnings("ignore::onetree.DataWarning")  # the rows hold unknown values on purpose


def test_csv_rules_carry_the_audit_and_say_which_rows(distilled):
    tree = distilled[0]
    table = pd.read_csv(io.StringIO(tree.export("csv")))
    assert table.leaf.tolist() == list(range(tree.n_leaves)) and table.share.sum() == pytest.approx(1)
    assert table.prediction.tolist() == [rule.prediction for rule in tree.rules()]
    assert table.agreement.tolist() == pytest.approx(
        [np.nan if e.agreement is None else e.agreement for e in tree.audit.per_leaf], nan_ok=True
    )
    assert table.agreement_on.str.endswith("held-out rows").all() and "held-out rows" in tree.export("markdown")


def test_rules_without_an_audit_fall_back_on_the_fit():
    tree = random_tree(loans(200)[0], 9)
    table = pd.read_csv(io.StringIO(tree.export("csv")))
    counts = tree.nodes.counts[tree.leaves]
    assert table.agreement.tolist() == pytest.approx(counts.max(axis=1) / counts.sum(axis=1))
    assert set(table.agreement_on) == {"fitted rows"}
    assert case("extremes")[0].export("csv").startswith("leaf,rule,prediction,node\n")
    assert "rmse" in pd.read_csv(io.StringIO(case("every kind")[0].export("csv")))


def test_tables_keep_odd_text_inert():
    from markdown_it import MarkdownIt

    tree = case("odd text")[0]
    table = pd.read_csv(io.StringIO(tree.export("csv")), dtype=str, keep_default_na=False)
    assert len(table) == tree.n_leaves and not table.stack().str.startswith("=").any()
    page = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(tree.export("markdown"))
    assert set(re.findall(r"<(\w+)", page)) == {"table", "thead", "tbody", "tr", "th", "td", "p"}
    assert page.count("<td") == 7 * tree.n_leaves and page.count("%</td>") == 2 * tree.n_leaves
