"""The axes that a plot draws on."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from matplotlib.text import Text

from onetree.errors import OneTreeError
from onetree.export.pictures import canvas

LARGEST_FIGURE = 60  # inches


def axes_for(ax: Any, count: int, size: tuple[float, float]) -> list[Axes]:
    if ax is None:
        return list(
            plt.subplots(1, count, figsize=(size[0] * count, size[1]), layout="constrained", squeeze=False)[1][0]
        )
    axes = list(np.ravel(ax))
    if len(axes) != count:
        raise OneTreeError(
            f"This plot has {count} panel{'s' * (count > 1)}, so ax must be as many axes, not {len(axes)}."
        )
    return axes


def finished(axes: list[Axes]) -> Any:
    """Keep the user's names as plain text, in fonts that have their characters. Gives one axes, or an array."""
    texts = [text for ax in axes for text in ax.findobj(Text)]
    families = canvas.families("".join(text.get_text() for text in texts))
    for text in texts:
        text.set(family=families, parse_math=False, usetex=False)
    return axes[0] if len(axes) == 1 else np.array(axes)
