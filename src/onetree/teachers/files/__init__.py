"""Model files. Native libraries trust what they read, so each file is checked before one of them sees it."""

from onetree.teachers.files.loading import load_model
from onetree.teachers.files.saving import save_model

__all__ = ["load_model", "save_model"]
