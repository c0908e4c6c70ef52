"""`print(tree)`: an indented tree in which a chain of tests stays flat. `describe_rules` gives the flat rules."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from onetree.tree import wording
from onetree.tree.conditions import Condition, column_text, readable
from onetree.tree.rules import walk
from onetree.tree.views import Leaf, Split

if TYPE_CHECKING:
    from onetree.tree.tree import Tree

PRINTED_LEAVES = 256
WIDTH = 100
DEEPEST_INDENT = 40
WEAK_GAIN = 0.1  # a tree that mends less than this share of one leaf's disagreement says little about the model
WEAK_RANKING = 0.3  # unless it was made for its scores, and they rank rows at least this much as the model's do


class PrintedBranch(NamedTuple):
    """One line of the tree: a keyword, the test unless it is "else", and the leaf if it leads straight to one."""

    depth: int
    keyword: str  # "if", "else if" or "else"
    split: Split | None
    condition: Condition | None
    leaf: Leaf | None


def branches(tree: Tree) -> Iterator[PrintedBranch]:
    """The tree in the order in which it is written. The smaller side of each test comes first."""
    stack = [(0, 0, "if")]
    while stack:
        node, depth, keyword = stack.pop()
        view = tree.node(node)
        if isinstance(view, Leaf):
            yield PrintedBranch(depth, "else", None, None, view)
            continue
        left_first = view.left_first
        first, second = (view.left, view.right) if left_first else (view.right, view.left)
        child = tree.node(first)
        leaf = child if isinstance(child, Leaf) else None
        yield PrintedBranch(depth, keyword, view, view.conditions[not left_first], leaf)
        stack.append((second, depth, "else if"))
        if not isinstance(child, Leaf):
            stack.append((first, depth + 1, "if"))


def describe(tree: Tree, limit: int | None = PRINTED_LEAVES) -> str:
    """The text of `print(tree)`. A tree with more leaves than `limit` is shown as far as that."""
    lines, tests, leaves = [], [], 0
    gutter = len(str(len(tree.splits) - 1)) + 3
    for branch in branches(tree):
        if leaves == limit:
            break
        number = "" if branch.split is None else f"[{branch.split.node}]"
        start = f"{number:>{gutter - 1}} " + " " * min(2 * branch.depth, DEEPEST_INDENT)
        if branch.depth > DEEPEST_INDENT // 2:
            start += f"(level {branch.depth}) "
        lines += _branch_lines(tree, branch, start)
        leaves += branch.leaf is not None
        if branch.split is not None and branch.condition is not None:
            tests.append((branch.split, branch.condition))
    closing = [_new_values(tree, tests), *_whole_numbers([condition for _, condition in tests])]
    return _page(tree, lines, leaves, " ".join(filter(None, closing)))


def describe_rules(tree: Tree, limit: int | None = PRINTED_LEAVES) -> str:
    """A rule for each leaf, with repeated tests on a column merged."""
    lines: list[str] = []
    rules = list(islice(walk(tree), limit))
    for rule in rules:
        start = f"[{rule.node}] "
        tests = [f"{'and' if i else 'if'} {condition}" for i, condition in enumerate(rule.conditions)] or ["always"]
        lines += ["", *_wrapped(tests, start, len(start) + 2)]
        lines += _wrapped([f"then {rule.outcome}"], " " * len(start), len(start) + 2)
    closing = ["The tree itself shows where missing and unseen values go, if these rules do not say."]
    closing += _whole_numbers([condition for rule in rules for condition in rule.conditions])
    return _page(tree, lines[1:], len(rules), " ".join(closing))


def cautions(tree: Tree) -> list[str]:
    """What a reader must know before anything else: the tree's warnings, and whether it follows the model at all."""
    audit = tree.audit_record or {}
    scores = audit.get("scores") if audit.get("focus") == "scores" else None
    ranking = scores.get("rank_correlation") if isinstance(scores, dict) else None
    figures = audit.get("fidelity"), audit.get("baseline"), ranking
    if tree.can_defer or tree.origin.get("method") == "compare":
        return list(tree.warnings)
    return [*tree.warnings, *weakness(*figures, is_share=tree.classes is not None)]


def weakness(fidelity: Any, baseline: Any, ranking: Any, is_share: bool) -> list[str]:
    """A sentence if one leaf does about as well. `ranking` is the rank correlation of a tree that is for its scores."""
    if not isinstance(fidelity, int | float) or not isinstance(baseline, int | float) or fidelity >= 1:
        return []
    if fidelity - baseline > WEAK_GAIN * (1 - baseline) or (isinstance(ranking, float) and ranking > WEAK_RANKING):
        return []
    own, plain = (f"{figure:.1%}" if is_share else f"{figure:.3f}" for figure in (fidelity, baseline))
    return [f"This tree is little better than one leaf: its fidelity is {own}, and one leaf's is {plain}."]


def _page(tree: Tree, body: list[str], shown: int, closing: str) -> str:
    top = [f"Warning: {text}" for text in cautions(tree)] + _heading(tree)
    bottom = [closing] * bool(closing) + list(tree.notes)
    if shown < tree.n_leaves:
        bottom.insert(0, f"... and {tree.n_leaves - shown:,} more leaves. Export to text or csv for all of them.")
    above, below = ([line for text in part for line in _wrapped(text.split(" "), "", 2)] for part in (top, bottom))
    return "\n".join([*above, "", *body, *[""] * bool(below), *below])


def _heading(tree: Tree) -> list[str]:
    source = tree.origin.get("model", {}).get("kind")
    kind = "Exact tree" if tree.is_exact else "Edited tree" if tree.is_edited else "Tree"
    title = f"{kind} for {readable(tree.target_name)}" if tree.target_name else kind
    size = f"{wording.counted(tree.n_leaves, 'leaf', 'leaves')}, depth {tree.depth}"
    lines = [f"{title} with {size}{f', from {readable(source)}' if source else ''}"]
    if tree.threshold is not None and tree.classes:
        lines.append(
            f"It gives {readable(tree.classes[1])} where the model's probability is {tree.threshold:g} or more."
        )
    if tree.has_probabilities and tree.classes:
        whose = "share" if tree.origin.get("method") in ("direct", "compare") else "model's probability"
        subject = readable(tree.classes[1]) if len(tree.classes) == 2 else "the answer"
        lines.append(f"Each percentage is the {whose} of {subject}.")
    for j, column in tree.router.derived.items():
        if column.is_named or tree.wording(j):
            lines.append(f"{column_text(column, tree.wording(j))} = {column.expression}")
    return lines + [f"{note}." for note in wording.zone_notes(tree)]


def _branch_lines(tree: Tree, branch: PrintedBranch, start: str) -> list[str]:
    test = "always" if tree.n_leaves == 1 else f"{branch.keyword} {branch.condition or ''}".strip()
    hanging, leaf = len(start) + 4, branch.leaf
    if leaf is None:
        return _wrapped([f"{test}:"], start, hanging)
    facts = [] if leaf.name is None else [wording.quoted(leaf.name)]
    facts += [] if leaf.probability is None or leaf.defers else [wording.chance(leaf.probability)]
    facts += [] if leaf.rows is None else [wording.counted(leaf.rows, "row")]
    answer = f"-> [{leaf.node}] {wording.answer_text(tree, leaf)}" + (f" ({', '.join(facts)})" if facts else "")
    lines = _wrapped([test, answer], start, hanging)
    if limits := wording.limits_text(tree, leaf):
        lines += _wrapped(re.split("(?<=;) ", f"with {limits}"), " " * hanging, hanging + 2)
    return lines


def _wrapped(pieces: list[str], start: str, hanging: int) -> list[str]:
    """Pieces side by side as far as they fit. One that needs more than a line breaks after a comma or before a sign."""
    lines, is_empty = [start], True
    for piece in pieces:
        fits = len(piece) + (len(start) if is_empty else hanging) <= WIDTH
        for part in [piece] if fits else re.split(r"(?<=,) |(?<!×) (?=[+−] |\()", piece):
            if not is_empty and len(lines[-1]) + 1 + len(part) > WIDTH:
                lines.append(" " * hanging + part)
            else:
                lines[-1] += part if is_empty else f" {part}"
            is_empty = False
    return lines


def _new_values(tree: Tree, tests: list[tuple[Split, Condition]]) -> str:
    """Where the values go that the fit never saw."""
    if tree.can_defer:
        return "A row that meets a test with an unseen category or a new missing value is left to the model."
    missing = {split.node: test.missing for split, test in tests if not test.column.has_missing}
    unseen = {split.node: test.unseen for split, test in tests if test.codes is not None}
    subject = "Other missing values" if len(missing) < len(tests) else "Missing values"
    sentences = [_sides(subject, missing)] * bool(missing) + [_sides("Unseen categories", unseen)] * bool(unseen)
    return " ".join(sentences)


def _sides(subject: str, passes: dict[int, bool]) -> str:
    usual = sum(passes.values()) * 2 > len(passes)
    exceptions = ", ".join(str(node) for node in sorted(passes) if passes[node] != usual)
    branch = '"if"' if usual else '"else"'
    return f"{subject} take the {branch} branch{f', except at [{exceptions}]' if exceptions else ''}."


def _whole_numbers(conditions: list[Condition]) -> list[str]:
    """`x >= 3` is the other side of `x <= 2`, and `x = 0` is `x <= 0`. That holds for any value, given this."""
    whole = [test for test in conditions if test.column.whole and not getattr(test.column, "is_flag", False)]
    signs = {sign for test in whole for sign, _ in test.bounds()}
    has_lowest = any(test.low is None and test.high == test.column.least for test in whole)
    lowest = ", and anything lower than seen counts as the lowest" * has_lowest
    return [f"Tests on whole numbers or days round fractions up{lowest}."] * bool(signs & {">=", "="})
