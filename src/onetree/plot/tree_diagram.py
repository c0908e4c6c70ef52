"""A tree drawn as boxes and branches."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib import pyplot as plt
from matplotlib.axes import Axes

from onetree.data.schema import plain
from onetree.errors import OneTreeError
from onetree.export.pictures import canvas
from onetree.export.pictures.scene import DRAWN_LEAVES, make_scene
from onetree.plot.axes import LARGEST_FIGURE
from onetree.plot.subjects import as_tree
from onetree.tree import Tree


def tree(
    tree: Any,
    *,
    ax: Axes | None = None,
    member: int | None = None,
    X: Any = None,
    feature_names: Sequence[str] | None = None,
    class_names: Sequence[Any] | None = None,
    max_leaves: int | None = DRAWN_LEAVES,
    max_depth: int | None = None,
    impurity: str | None = None,
) -> Axes:
    """Draw a tree from the top down, as its SVG export does.

    Parameters
    ----------
    tree : Tree or model
        A `Tree`, a scikit-learn tree, or a tree ensemble with `member`.
    ax : Axes, optional
        The axes to draw on. By default a new figure is made.
    member : int, optional
        Which of an ensemble's trees to draw. A boosted tree's leaves show what it adds to the raw score.
    X : table, optional
        Rows that lend their column names and categories to a model's tree.
    feature_names, class_names : sequence, optional
        Wording for each column and each class, in order.
    max_leaves : int or None, default 64
        Past this, the branches with the fewest rows are folded.
    max_depth : int, optional
        Fold what is deeper.
    impurity : {"gini", "entropy", "none"}, optional
        How mixed each box is. By default it is the tree's own criterion.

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
    >>> ax = onetree.plot.tree(model)
    >>> "petal width (cm)" in {text.get_text() for text in ax.texts}
    True
    """
    shown = _renamed(as_tree(tree, member, X), feature_names, class_names)
    scene = make_scene(shown, max_leaves, max_depth, impurity)
    if ax is None:
        size = np.array([scene.width, scene.height]) / canvas.PIXELS_PER_INCH
        ax = plt.figure(figsize=tuple(size * min(1, LARGEST_FIGURE / size.max()))).add_axes((0, 0, 1, 1))
    canvas.paint(scene, ax)
    return ax


def _renamed(tree: Tree, feature_names: Sequence[str] | None, class_names: Sequence[Any] | None) -> Tree:
    for what, names, own in ("feature", feature_names, tree.schema), ("class", class_names, tree.classes or ()):
        if names is not None and len(names) != len(own):
            raise OneTreeError(f"{what}_names has {len(names):,} names, but the tree needs {len(own):,}.")
    if feature_names is not None:
        tree = replace(
            tree, labels={**tree.labels, **dict(zip(tree.schema.names, map(str, feature_names), strict=True))}
        )
    return tree if class_names is None else replace(tree, classes=tuple(map(plain, class_names)))
