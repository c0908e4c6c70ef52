"""Charts of how well a tree or a model does, and of the columns that it uses."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator, PercentFormatter

from onetree.errors import OneTreeError, check_count
from onetree.evaluation.auditing import audit
from onetree.evaluation.summary import Audit
from onetree.export.pictures.lettering import wrap
from onetree.plot.axes import LARGEST_FIGURE, axes_for, finished
from onetree.plot.subjects import checked_tree
from onetree.report import importance as importances
from onetree.report.blocks import MODEL, TREE
from onetree.report.columns_section import label_of
from onetree.report.fidelity_section import confusion_counts, deferral_chart
from onetree.report.sample import take_sample
from onetree.report.sizes import frontier_chart
from onetree.report.study_summary import LearningCurve, StudySummary
from onetree.tree import Tree


def frontier(tree: Tree, *, ax: Axes | None = None) -> Axes:
    """Plot the fidelity of each size to which the tree can be pruned, on the rows that chose its size.

    For a deferring tree, it plots the agreement with the model against the share of rows answered.

    Parameters
    ----------
    tree : Tree
        From `distill`, which records `tree.frontier`.
    ax : Axes, optional
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import onetree
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = DecisionTreeClassifier(max_depth=3, random_state=0).fit(X, y)
    >>> tree = onetree.distill(model, X, max_leaves=3, synthetic=0)
    >>> onetree.plot.frontier(tree).get_xlabel()
    'Leaves'
    """
    if checked_tree(tree).can_defer and tree.audit is not None and (curve := deferral_chart(tree.audit)):
        (ax,) = axes_for(ax, 1, (6, 4))
        for line in curve.series:
            ax.plot(line.x, line.y, "o-", color=line.colour, markersize=4 if len(line.x) > 1 else 8, label=line.name)
        ax.set(xlabel=curve.x.title, ylabel=curve.y.title, title=curve.title, xlim=(0, 1.02))
        for axis in ax.xaxis, ax.yaxis:
            axis.set_major_formatter(PercentFormatter(1))
        ax.legend()
        return ax
    chart = frontier_chart(tree)
    if chart is None:
        raise OneTreeError("This tree has no frontier. distill measures one for a tree of two leaves or more.")
    (ax,) = axes_for(ax, 1, (6, 4))
    ax.plot(chart.series[0].x, chart.series[0].y, "o-", color=MODEL, markersize=4)
    rows = tree.origin.get("frontier_rows")
    ax.set(
        xscale="log", xlabel=chart.x.title, ylabel=chart.y.title, title=chart.title + f", on {rows} rows" * bool(rows)
    )
    ax.set_xticks([value for value, _ in chart.x.ticks], [text for _, text in chart.x.ticks])
    ax.xaxis.set_minor_locator(NullLocator())
    if tree.classes:
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(alpha=0.3)
    return ax


def confusion(tree: Tree, model: Any = None, X: Any = None, y: Any = None, *, ax: Any = None) -> Any:
    """Draw confusion matrices: the tree against the model or, with true labels, each against those.

    Parameters
    ----------
    tree : Tree
        With nothing else, its own audit is drawn.
    model : object, optional
        The model that the tree stands in for.
    X, y : table and array, optional
        New rows, and their true labels.
    ax : Axes or sequence of Axes, optional
        As many axes as the plot has panels. By default a new figure is made.

    Returns
    -------
    Axes or ndarray of Axes
        Two with both a model and true labels.

    Examples
    --------
    >>> import onetree
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = DecisionTreeClassifier(max_depth=3, random_state=0).fit(X, y)
    >>> tree = onetree.distill(model, X, max_leaves=3, synthetic=0)
    >>> [ax.get_title() for ax in onetree.plot.confusion(tree, model, X, y)]
    ['Model against the truth', 'Tree against the truth']
    """
    from sklearn.metrics import ConfusionMatrixDisplay

    if checked_tree(tree).classes is None:
        raise OneTreeError("A regression tree has no confusion matrix.")
    found: Audit | None = tree.audit if model is None and X is None and y is None else None
    if X is not None:
        found = audit(tree, model, X, y)
    if found is None or not (found.has_model or found.truth):
        raise OneTreeError("A confusion matrix needs the tree's own audit, or else the model and new rows.")
    matrices = [("Model", "Tree", found.confusion)]
    if found.truth is not None:
        both = ("Model", found.truth.model), ("Tree", found.truth.tree)
        matrices = [("True", who, scores.confusion) for who, scores in both if scores is not None]
    side = min(LARGEST_FIGURE / 2, max(4, 0.36 * len(tree.classes or ())))
    axes = axes_for(ax, len(matrices), (side, side))
    for one, (down, across, matrix) in zip(axes, matrices, strict=True):
        counts, names = confusion_counts(tree, matrix)
        labels = [wrap(text, 150, 12, 1)[0] for text in names]
        ConfusionMatrixDisplay(counts, display_labels=labels).plot(
            ax=one,
            cmap="Blues",
            colorbar=False,
            include_values=len(names) <= 30,
            values_format=",.0f" if counts.max() >= 100 else ".3g",
            xticks_rotation="vertical" if max(map(len, labels)) * len(labels) > 9 * side else "horizontal",
            text_kw={"fontsize": 10 if len(names) <= 8 else 7},
        )
        one.set(xlabel=f"{across}'s class", ylabel="True class" if down == "True" else "Model's class")
        one.set_title(f"{across} against the {'truth' if down == 'True' else 'model'}")
    return finished(axes)


def importance(tree: Tree, model: Any = None, X: Any = None, *, top: int = 15, ax: Axes | None = None) -> Axes:
    """Draw a bar for each of the columns that matter most.

    Parameters
    ----------
    tree : Tree
        With nothing else, a column counts by the impurity that its tests remove.
    model, X : object and table, optional
        With these, a column counts by how far the model's and the tree's answers move when it is shuffled.
    top : int, default 15
        The most columns to show.
    ax : Axes, optional
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import onetree
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = DecisionTreeClassifier(max_depth=3, random_state=0).fit(X, y)
    >>> tree = onetree.distill(model, X, max_leaves=3, synthetic=0)
    >>> onetree.plot.importance(tree, model, X).get_xlabel()
    'Share of the effect of shuffling'
    """
    check_count("top", top)
    if model is not None and X is None:
        raise OneTreeError("The model needs rows to be asked about: give X, or leave the model out.")
    found = importances.importance(checked_tree(tree), None if model is None else take_sample(tree, model, X))
    places = np.arange(min(top, len(found.names)))
    (ax,) = axes_for(ax, 1, (7, 1.4 + 0.35 * len(places)))
    if found.model is None:
        ax.barh(places, found.tree[:top], color=TREE)
    else:
        ax.barh(places - 0.2, found.model[:top], 0.4, color=MODEL, label="Model")
        ax.barh(places + 0.2, found.tree[:top], 0.4, color=TREE, label="Tree")
        ax.legend(loc="lower right")
    ax.set_yticks(places, [wrap(label_of(tree, column), 280, 12, 1)[0] for column in found.names[:top]])
    ax.yaxis.set_inverted(True)
    ax.locator_params(axis="x", nbins=5)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set(
        title="Importance", xlabel="Share of the whole" if found.model is None else "Share of the effect of shuffling"
    )
    return finished([ax])


def learning_curves(source: Any, X: Any = None, y: Any = None, *, ax: Any = None, **options: Any) -> Any:
    """Plot training and validation scores against the number of training rows, all on one scale.

    Parameters
    ----------
    source : Study or estimator
        A study from `fit`, which has its curves, or a scikit-learn estimator, of which copies are fitted.
    X, y : table and array, optional
        The rows to cross-validate an estimator on.
    ax : Axes or sequence of Axes, optional
        As many axes as the plot has panels. By default a new figure is made.
    **options
        For scikit-learn's `learning_curve`, such as `cv`, `scoring`, `train_sizes` and `n_jobs`.

    Returns
    -------
    Axes or ndarray of Axes
        One for each curve.

    Examples
    --------
    >>> import onetree
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = DecisionTreeClassifier(max_depth=3, random_state=0).fit(X, y)
    >>> onetree.plot.learning_curves(model, X, y, cv=3).get_xlabel()
    'Training rows'
    """
    from sklearn.model_selection import LearningCurveDisplay, learning_curve

    study = getattr(source, "summary", source)
    if isinstance(study, StudySummary):
        curves, metric = list(study.curves), study.metric
        if not curves:
            raise OneTreeError("This study has no learning curves.")
    elif hasattr(source, "fit") and X is not None and y is not None:
        rows, training, validation = learning_curve(source, X, y, **{"shuffle": True, "random_state": 0} | options)[:3]
        curves, metric = [LearningCurve(type(source).__name__, rows, training, validation)], options.get("scoring", "")
    else:
        raise OneTreeError("learning_curves takes a study, or else a scikit-learn estimator with X and y.")
    axes = axes_for(ax, len(curves), (5, 3.8))
    for one, curve in zip(axes, curves, strict=True):
        train, test = (np.reshape(scores, (len(curve.rows), -1)) for scores in (curve.training, curve.validation))
        display = LearningCurveDisplay(train_sizes=np.asarray(curve.rows), train_scores=train, test_scores=test)
        display.plot(one, score_name=metric if metric and isinstance(metric, str) else "Score", line_kw={"marker": "o"})
        display.lines_[0].set_linestyle("--")
        one.legend(display.lines_, ["Training rows", "Validation rows"])
        one.set(title=curve.name, xlabel="Training rows")
    ends = [end for one in axes for end in one.get_ylim()]
    for one in axes:
        one.set_ylim(min(ends), max(ends))
    return finished(axes)
