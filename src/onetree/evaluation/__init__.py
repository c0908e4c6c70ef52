"""How far a tree follows its model. Importing this, and printing an `Audit`, need NumPy alone."""

from onetree.evaluation.auditing import audit, audit_rows
from onetree.evaluation.summary import Audit

__all__ = ["Audit", "audit", "audit_rows"]
