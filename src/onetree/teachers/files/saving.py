"""`save_model`: the suffix chooses the format, and a format that would lose part of the model is refused."""

import zipfile
from importlib import import_module
from pathlib import Path
from typing import Any

from onetree import atomic
from onetree.data.schema import is_missing
from onetree.errors import ModelError, check_choice
from onetree.teachers.files.loading import PICKLES
from onetree.teachers.parts import lineage

_OWNERS = {".json": "xgboost", ".ubj": "xgboost", ".txt": "lightgbm", ".cbm": "catboost"}


def save_model(model: Any, path: atomic.StrPath) -> None:
    """Write a model so that `load_model` opens it. Every format but pickle opens without `trust_pickle`."""
    suffix = Path(path).suffix.lower()
    check_choice("A model file's suffix", suffix, (".skops", *_OWNERS, *PICKLES))
    if suffix == ".skops":
        atomic.write(path, _as_skops(model))
        return
    if suffix in _OWNERS:
        _check_fits(model, suffix)
    with atomic.replacing(path) as partial:
        if suffix in PICKLES:
            import_module("joblib").dump(model, partial)
        elif suffix == ".cbm":
            model.save_model(str(partial))
        elif suffix == ".txt":
            partial.write_bytes(getattr(model, "booster_", model).model_to_string().encode())
        else:
            partial.write_bytes(_as_xgboost(model, suffix[1:]))


def _check_fits(model: Any, suffix: str) -> None:
    if not any(kind.startswith(f"{_OWNERS[suffix]}.") for kind in lineage(model)):
        raise ModelError(f"A {suffix} file is for {_OWNERS[suffix]} models. Save a {type(model).__name__} as .skops.")
    labels = [str(label) for label in getattr(model, "classes_", ())] if suffix == ".txt" else []
    if labels != [str(i) for i in range(len(labels))] or not is_missing(getattr(model, "missing", None)):
        lost = "class labels" if labels else "value for missing"
        raise ModelError(f"A {suffix} file would lose this model's {lost}. Save it as .skops.")


def _as_xgboost(model: Any, format: str) -> bytes:
    if not hasattr(model, "get_booster"):
        return bytes(model.save_raw(format))
    booster = model.get_booster().copy()  # marked as the wrapper's own save_model does, which leaves the model alone
    booster.set_attr(scikit_learn=f'{{"_estimator_type": "{model.__sklearn_tags__().estimator_type}"}}')
    return bytes(booster.save_raw(format))


def _as_skops(model: Any) -> bytes:
    scikit = import_module("onetree.teachers.files.scikit")
    data = scikit.skops.io.dumps(model, compression=zipfile.ZIP_DEFLATED, compresslevel=1)
    if strangers := scikit.review(data)[1]:
        raise ModelError(f"A .skops file with {', '.join(strangers[:5])} would not open. Save the model as .joblib.")
    return data
