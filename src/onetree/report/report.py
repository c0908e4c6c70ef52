"""`make_report`: from a tree, and whatever else is at hand, to one page."""

from __future__ import annotations

from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any

from onetree import atomic
from onetree.errors import LimitError, OneTreeError, check_count
from onetree.evaluation import auditing
from onetree.evaluation.summary import Audit
from onetree.export.pictures.lettering import name
from onetree.report import page, refits
from onetree.report.agreement import agreement_section
from onetree.report.comparison import columns_section, truth_section
from onetree.report.headline import headline
from onetree.report.importance import importance
from onetree.report.rule_table import leaf_findings, proof_section, rules_section
from onetree.report.sample import take_sample
from onetree.report.study_section import study_section
from onetree.report.study_summary import StudySummary
from onetree.report.surfaces import leading_surfaces, surface
from onetree.report.viewer import viewer_data
from onetree.tree import Tree

if TYPE_CHECKING:
    from onetree.exact import Proof

MOST_LEAVES = 2_000_000
SURFACES, SURFACE_CELLS = 2, 60


@dataclass(frozen=True, repr=False)
class Report:
    """One HTML page that needs no other file and no network. It holds summaries, never rows."""

    html: str
    audit: Audit | None = None  # the one that the page shows

    def save(self, path: atomic.StrPath) -> None:
        atomic.write(path, self.html)

    def __repr__(self) -> str:
        return f"<Report: {len(self.html.encode()) / 1000:,.0f} kB of HTML; write it with save(path)>"

    def _repr_html_(self) -> str:
        # The frame keeps the page's styles and the notebook's apart.
        look = 'title="onetree report" sandbox="allow-scripts" style="width:100%;height:900px;border:0"'
        return f'<iframe {look} srcdoc="{escape(self.html)}"></iframe>'


def make_report(
    tree: Tree,
    model: Any = None,
    X: Any = None,
    y: Any = None,
    *,
    by: Any = None,
    sample_weight: Any = None,
    fit_rows: Any = None,
    audit: Audit | None = None,
    proof: Proof | None = None,
    study: Any = None,
    seeds: int = 0,
    title: str | None = None,
    n_jobs: int | None = None,
) -> Report:
    """A page on what `tree` does, how far it follows `model`, and where it does not.

    With `model` and X, the tree is audited on X, which should be new to both; X, `y`, `by` and `sample_weight` are as
    in `audit`. Pass `audit` if you have that audit already. Otherwise the page shows the tree's own.
    `fit_rows`, the rows that the tree was fitted on, feed the distributions and importances and are never audited.
    `proof` comes from `prove`, `study` from `fit`. `seeds` is a number of refits under other seeds to compare.
    """
    study = getattr(study, "summary", study)
    _check(tree, audit, proof, study)
    _check_inputs(model, X, fit_rows, seeds, y=y, by=by, sample_weight=sample_weight)
    if audit is not None and (by is not None or sample_weight is not None):
        raise OneTreeError("by and sample_weight are for making an audit, so they cannot go with a ready one.")
    if audit is None and model is not None and X is not None:
        audit = auditing.audit(tree, model, X, y, by, sample_weight, n_jobs=n_jobs)
    audit = audit or tree.audit
    values = y if tree.classes is None else None
    given = None
    if X is not None and (fit_rows is None or values is not None):
        given = take_sample(tree, model, X, values, [by, sample_weight, y])
    sample = given if fit_rows is None else take_sample(tree, model, fit_rows)
    found = importance(tree, sample)

    sections = []
    if audit is not None:
        rows_are = "the rows given" if fit_rows is None else "the rows that the tree was fitted on"
        sections.append(agreement_section(tree, audit, sample, rows_are))
    if proof is not None:
        sections.append(proof_section(tree, proof))
    if audit is not None and audit.truth is not None:
        sections.append(truth_section(tree, audit.truth, given))
    more: list[Any] = []
    if sample is not None and study is not None:
        if study.surfaces is None:
            more += leading_surfaces(sample, found.names, SURFACES, SURFACE_CELLS)
        more += [surface(sample, pair, SURFACE_CELLS) for pair in study.surfaces or ()]
    if sample is not None and sample.teacher is not None and seeds:
        rows = X if fit_rows is None else fit_rows
        more += refits.refit_tables(sample, refits.refit(tree, sample.teacher.model, rows, seeds, n_jobs))
    if found.names:
        sections.append(columns_section(tree, found, more))
    if study is not None:
        sections.append(study_section(study))
    sections += [rules_section(tree, audit, proof), page.origin_section(tree)]

    html = page.render(
        tree,
        title=_title(tree, study) if title is None else str(title),
        headline=headline(tree, audit, proof),
        sections=[section for section in sections if section.blocks or section.lead],
        data=viewer_data(tree, sample) | leaf_findings(tree, audit, proof),
    )
    return Report(html, audit)


def _check(tree: Any, audit: Any, proof: Any, study: Any) -> None:
    if not isinstance(tree, Tree):
        raise OneTreeError(f"make_report takes a Tree first, not {type(tree).__name__}. Make one with onetree.distill.")
    if tree.n_leaves > MOST_LEAVES:
        raise LimitError(f"A report holds at most {MOST_LEAVES:,} leaves, not {tree.n_leaves:,}. Prune the tree first.")
    if study is not None and not isinstance(study, StudySummary):
        raise OneTreeError(f"study must come from onetree.fit, not be {type(study).__name__}.")
    if proof is not None and len(getattr(proof, "leaves", ())) != tree.n_leaves:
        raise OneTreeError("The proof is not of this tree. Make it with onetree.prove(tree, model).")
    audit = tree.audit if audit is None else audit
    if audit is not None and not (
        isinstance(audit, Audit)
        and audit.task == tree.task
        and all(0 <= entry.leaf < tree.n_leaves for entry in audit.per_leaf)
    ):
        raise OneTreeError("The audit is not of this tree. Make it with onetree.audit(tree, model, X).")


def _check_inputs(model: Any, X: Any, fit_rows: Any, seeds: int, **of_audit: Any) -> None:
    check_count("seeds", seeds, 0)
    if seeds > refits.MOST_SEEDS:
        raise LimitError(f"seeds may be at most {refits.MOST_SEEDS}, not {seeds:,}.")
    if seeds and (model is None or (X is None and fit_rows is None)):
        raise OneTreeError("seeds needs the model, and the rows to refit on as fit_rows.")
    for option, value in of_audit.items():
        if value is not None and (model is None or X is None):
            raise OneTreeError(f"{option} is for the audit, which needs both the model and X.")


def _title(tree: Tree, study: StudySummary | None) -> str:
    kind = tree.origin.get("model", {}).get("kind")
    if study is not None:
        return f"One tree for {name(study.target)}"
    return f"{name(kind)} as one {'exact ' * tree.is_exact}tree" if kind else "Decision tree"
