"""The answers of a tree and its model over two columns."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.patches import Patch

from onetree.errors import OneTreeError, check_count
from onetree.export.pictures.lettering import wrap
from onetree.plot.axes import axes_for, finished
from onetree.plot.subjects import as_tree
from onetree.report import importance as importances
from onetree.report import surfaces
from onetree.report.sample import Sample


def surface(
    tree: Any,
    model: Any = None,
    X: Any = None,
    features: tuple[str | int, str | int] | None = None,
    *,
    member: int | None = None,
    resolution: int = 120,
    ax: Any = None,
) -> Any:
    """Draw the answers over two columns, with the others held at their medians or commonest categories.

    Parameters
    ----------
    tree : Tree or model
        As for `plot.tree`.
    model : object, optional
        It gets a panel of its own, and both are hatched where they differ.
    X : table
        Rows that give the range of the two columns, and the values of the others.
    features : pair of names or positions, optional
        By default, two of the columns that matter most to the tree, and numbers where it has them.
    member : int, optional
        As for `plot.tree`.
    resolution : int, default 120
        The cells along each axis.
    ax : Axes or sequence of Axes, optional
        As many axes as the plot has panels. By default a new figure is made.

    Returns
    -------
    Axes or ndarray of Axes
        Two with a model.

    Examples
    --------
    >>> import onetree
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = DecisionTreeClassifier(max_depth=3, random_state=0).fit(X, y)
    >>> tree = onetree.distill(model, X, max_leaves=3, synthetic=0)
    >>> [ax.get_title() for ax in onetree.plot.surface(tree, model, X, (2, 3), resolution=20)]
    ['Model', 'Tree']
    """
    check_count("resolution", resolution, 2)
    if X is None:
        raise OneTreeError("A surface needs rows, X, for the range of each column.")
    shown = as_tree(tree, member, X, owner=model)
    sample = Sample(shown, model, X, every_column=True)
    if sample.teacher is not None and sample.teacher.classes is not None and shown.classes is None:
        raise OneTreeError("This tree gives values and the model gives classes, so draw the tree without the model.")
    if features is None:
        ranked = importances.importance(shown, None).names
        ranked += [column for column in shown.schema.names if column not in ranked]
        found = next(iter(surfaces.leading_surfaces(sample, ranked, 1, resolution)), None)
    else:
        found = surfaces.surface(sample, features, resolution)
    if found is None:
        raise OneTreeError("A surface needs two columns whose values vary.")
    axes = axes_for(ax, len(found.panels), (5.4, 4.4))
    for one, panel in zip(axes, found.panels, strict=True):
        _paint_surface(one, found, panel)
    below: dict[str, Any] = {
        "xycoords": ("axes fraction", axes[0].xaxis.label),
        "xytext": (0, -6),
        "textcoords": "offset points",
    }
    axes[0].annotate("\n".join(wrap(found.held, 420, 11, 6)), (0, 0), size=8, va="top", **below)
    handles = [Patch(color=colour, label=wrap(text, 180, 12, 1)[0]) for colour, text in found.legend]
    if found.differs.any():
        handles.append(Patch(fill=False, hatch="////", label=found.difference))
    axes[-1].legend(
        handles=handles, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, ncols=1 + len(handles) // 16
    )
    return finished(axes)


def _paint_surface(ax: Axes, found: surfaces.Surface, panel: str) -> None:
    shades, cells = np.unique(found.shades(panel), return_inverse=True)
    pixels = np.array([to_rgb(found.colour(shade)) for shade in shades])[cells.reshape(found.differs.shape)]
    height, width = found.differs.shape
    ax.imshow(pixels, origin="lower", extent=(0, width, 0, height), aspect="auto", interpolation="nearest")
    runs = ((x, height - y, x + length) for x, y, length in found.runs(found.differs))
    strips = [[(start, top), (end, top), (end, top - 1), (start, top - 1)] for start, top, end in runs]
    ax.add_collection(PolyCollection(strips, facecolor=(1, 1, 1, 0.3), edgecolor="black", linewidth=0, hatch="////"))
    slant: dict[str, Any] = {"rotation": 35, "ha": "right"} if found.x.is_crowded else {}
    ax.set_xticks([place for place, _ in found.x.ticks], [text for _, text in found.x.ticks], **slant)
    ax.set_yticks([place for place, _ in found.y.ticks], [text for _, text in found.y.ticks])
    across, up = ("\n".join(wrap(side.name, 300, 12, 2)) for side in (found.x, found.y))
    ax.set(title=panel, xlabel=across, ylabel=up, xlim=(0, width), ylim=(0, height))
