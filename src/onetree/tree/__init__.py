"""The tree itself: flat arrays, predictions, rules and the file format."""

from onetree.tree.tree import Tree, load

__all__ = ["Tree", "load"]
