"""matplotlib figures. Each function draws on the axes that it is given, or on new ones, and returns them."""

from onetree.plot.decision_surface import surface
from onetree.plot.score_charts import confusion, frontier, importance, learning_curves
from onetree.plot.tree_diagram import tree

__all__ = ["confusion", "frontier", "importance", "learning_curves", "surface", "tree"]
