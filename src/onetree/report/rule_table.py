"""The rules, a line for each leaf, with what the audit and a proof say about it."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from onetree.evaluation.summary import Audit, LeafAgreement
from onetree.evaluation.text import percent
from onetree.export.pictures import colours
from onetree.export.pictures.cards import value_range
from onetree.export.pictures.lettering import counted, name, number
from onetree.report.blocks import NOTHING, Cell, Section, Table, count, estimate, figure
from onetree.tree import Tree
from onetree.tree.conditions import MISSING_LEGEND, MISSING_MARK, Condition, sides

MOST_RULES, MOST_DESCRIBED, LONGEST_CONDITION = 256, 20_000, 400


def disagreement(audit: Audit) -> list[tuple[float, LeafAgreement]]:
    """The leaves that differ from the model, each with its share of the whole difference, largest first."""
    losses = [
        (e.share * (1 - e.agreement if e.agreement is not None else (e.error or 0) ** 2), e) for e in audit.per_leaf
    ]
    total = sum(loss for loss, _ in losses)
    return sorted(((loss / total, entry) for loss, entry in losses if loss > 0), key=lambda pair: -pair[0])


def _conditions(tree: Tree, node: int) -> Iterator[str]:
    splits, path = tree.splits, [node]
    while path[-1]:
        path.append(int(splits.parent[path[-1]]))
    merged: dict[int, Condition] = {}
    for above, below in zip(path[:0:-1], path[-2::-1], strict=True):
        j, side = int(splits.feature[above]), sides(tree.schema, splits, above)[int(below != splits.left[above])]
        merged[j] = merged[j] & side if j in merged else side
    for condition in merged.values():
        text = condition.text()
        if condition.codes is None:
            text = text.replace(" <= ", " ≤ ") if " <= " not in condition.column.name else text
        yield text if len(text) <= LONGEST_CONDITION else f"{text[: LONGEST_CONDITION - 60]} … {text[-60:]}"


def leaf_cells(tree: Tree, leaf: int, ends: tuple[float, float] | None = None) -> list[Cell]:
    """Its number, its conditions and its answer."""
    node = int(tree.leaves[leaf])
    if tree.nodes.label is None:
        (low, high), value = ends or value_range(tree), float(tree.answers[node])
        answer = Cell(number(value, 6), value, swatch=colours.of_share((value - low) / (high - low or 1)))
    else:
        k = int(tree.nodes.label[node])
        chance = f"probability {tree.probabilities[node, k]:.2f}" if tree.has_probabilities else ""
        answer = Cell(name(tree.answers[node]), aside=chance, swatch=colours.of_class(k))
    return [Cell(str(leaf), leaf, leaf=leaf), Cell(parts=list(_conditions(tree, node)) or ["always"]), answer]


def rules_section(tree: Tree, audit: Audit | None, proof: Any) -> Section:
    fitted = None if tree.nodes.rows is None else tree.nodes.rows[tree.leaves]
    audited = {} if audit is None else {entry.leaf: entry for entry in audit.per_leaf}
    largest = np.arange(tree.n_leaves) if fitted is None else np.argsort(-fitted, kind="stable")
    shown = largest[: MOST_RULES if tree.n_leaves <= MOST_RULES else MOST_RULES // 4].tolist()
    ends = value_range(tree) if tree.classes is None else None
    header, rows = ["Leaf", "If", "Then"], [leaf_cells(tree, leaf, ends) for leaf in shown]

    def add(title: str, cells: Any) -> None:
        header.append(title)
        for row, cell in zip(rows, cells, strict=True):
            row.append(cell)

    lead = ["Every row meets exactly one rule."]
    if fitted is not None:
        lead.append("Those that cover the most rows come first.")
        shares = fitted / max(1, fitted.sum())
        add("Fitted rows", (figure(int(fitted[leaf]), "{:,}".format, aside=percent(shares[leaf])) for leaf in shown))
    if audit is not None:
        entries = [audited.get(leaf) for leaf in shown]
        add("Audited rows", (count(entry.rows if entry else 0) for entry in entries))
        if tree.classes is None:
            add("RMS gap", (figure(entry.error if entry else None, number) for entry in entries))
        else:
            add("Agreement", (estimate(e.agreement, e.interval) if e else Cell(NOTHING) for e in entries))
    if proof is not None:
        add("Proof", (_status(proof.leaves[leaf]) for leaf in shown))
    if len(shown) < tree.n_leaves:
        cover = "" if fitted is None else f", which cover {percent(min(1, shares[shown].sum()))} of the fitted rows"
        lead.append(f"Listed are {len(shown)} of the {tree.n_leaves:,}{cover}. Export to CSV or Markdown for all.")
    return Section("rules", "The rules", lead, [Table("", header, rows, rule_notes(header, rows), wide=True)])


def rule_notes(header: Sequence[str], rows: list[list[Cell]]) -> str:
    marked = any(part.endswith(MISSING_MARK) for row in rows for part in row[1].parts)
    terms = {
        "Agreement": "Agreement is with the model, and its range is a 95% interval.",
        "RMS gap": "RMS gap is the root mean square of the difference from the model.",
    }
    return " ".join([note for term, note in terms.items() if term in header] + [f"{MISSING_LEGEND}."] * marked)


def _status(leaf: Any) -> Cell:
    aside = "" if leaf.error_at_most in (None, np.inf) else f"error at most {number(leaf.error_at_most)}"
    return Cell(leaf.status, aside="holds if nothing is missing" if leaf.needs_missing else aside)


def leaf_findings(tree: Tree, audit: Audit | None, proof: Any) -> dict[str, Any]:
    """For the tree view: a sentence on each audited leaf, and each leaf's status in a proof."""
    sentences = {}
    for entry in sorted(audit.per_leaf if audit else (), key=lambda entry: -entry.rows)[:MOST_DESCRIBED]:
        rows = counted(entry.rows, "audited row")
        if entry.agreement is not None and entry.interval is not None:
            low, high = map(percent, entry.interval)
            sentences[entry.leaf] = f"{percent(entry.agreement)} ({low} to {high}) on {rows}"
        elif entry.error is not None:
            sentences[entry.leaf] = f"RMS gap {number(entry.error)} on {rows}"
    statuses = [] if proof is None else [leaf.status for leaf in proof.leaves]
    return {"audited": sentences if audit else None, "proof": statuses or None}


def proof_section(tree: Tree, proof: Any) -> Section:
    meanings = {
        "proven": "The model gives the tree's answer for every input in the leaf."
        if tree.classes
        else "The error is within the tolerance for every input in the leaf.",
        "refuted": "An input was found for which it does not. That input may be unlike any real row.",
        "undecided": "Neither was shown within the time limit.",
        "bounded": "The leaf's largest error is bounded; see the rules.",
    }
    total = sum(leaf.rows or 0 for leaf in proof.leaves)
    rows = []
    for status, meaning in meanings.items():
        leaves = [leaf for leaf in proof.leaves if leaf.status == status]
        if leaves or (status == "proven" and tree.classes):
            share = sum(leaf.rows or 0 for leaf in leaves) / total if total else None
            rows.append([Cell(status), count(len(leaves)), figure(share, percent, bar=share), Cell(meaning)])
    table = Table("", ("Status", "Leaves", "Share of real rows", "Meaning"), rows, wide=True)
    return Section("proof", "What is proven", list(proof.summary()), [table])
