"""Guarantees for every input, and the reasons for one answer."""

from onetree.exact.changes import Change, Flip, Sensitivity
from onetree.exact.convert import exact_tree
from onetree.exact.nearby import sensitivity
from onetree.exact.proof import LeafProof, Proof
from onetree.exact.proving import prove
from onetree.exact.training_rows import Influence, Reach, influence

__all__ = [
    "Change",
    "Flip",
    "Influence",
    "LeafProof",
    "Proof",
    "Reach",
    "Sensitivity",
    "exact_tree",
    "influence",
    "prove",
    "sensitivity",
]
