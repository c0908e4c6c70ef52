"""The main job: split the rows, make rows, ask the teacher, learn, audit."""

from onetree.distillation.api import distill
from onetree.distillation.direct import learn_directly

__all__ = ["distill", "learn_directly"]
