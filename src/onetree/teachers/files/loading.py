"""`load_model`: a file's first bytes say whose it is."""

import json
from importlib import import_module
from pathlib import Path
from typing import Any

from onetree.atomic import StrPath
from onetree.errors import LimitError, ModelError, OneTreeError, require
from onetree.teachers.files import lgbm, xgb
from onetree.teachers.files.limits import MAX_BYTES, need
from onetree.teachers.files.trial import try_out
from onetree.teachers.readers import ubjson
from onetree.teachers.silencing import silence

PICKLES = (".pkl", ".pickle", ".joblib")
_PACKED = (b"x\x01", b"x^", b"x\x9c", b"x\xda", b"\x1f\x8b", b"BZh", b"\xfd7zXZ")  # as joblib compresses a pickle


def load_model(path: StrPath, trust_pickle: bool = False) -> Any:
    """Open a model saved by XGBoost, LightGBM, CatBoost, skops or onetree.

    Pickle and joblib files run code when they are opened, so they need `trust_pickle`.
    """
    path = Path(path)
    if not path.is_file():
        raise ModelError(f"There is no model file {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise LimitError(f"{path} is past the limit of {MAX_BYTES:,} bytes for a model file.")
    try:
        with silence():
            return _load(path, path.read_bytes(), trust_pickle)
    except OneTreeError:
        raise
    except (OSError, ImportError) as error:
        raise ModelError(f"Cannot open {path}: {error}") from error
    except Exception as error:  # each library has its own errors for a damaged file
        what = str(error).strip().partition("\n")[0][:300]
        what = {KeyError: f"it lacks {what}", RecursionError: "it is nested too deeply"}.get(type(error), what)
        raise ModelError(f"The model file {path} is damaged: {what}") from error


def _load(path: Path, data: bytes, trust_pickle: bool) -> Any:
    text = data.removeprefix(b"\xef\xbb\xbf").lstrip()
    if data.startswith(b"PK"):
        return import_module("onetree.teachers.files.scikit").load(data, trust_pickle)
    if data.startswith(b"CBM1"):
        return _catboost(path, data, "cbm")
    if data.startswith(b"{L"):
        return _xgboost(ubjson.loads(data), data)
    if text.startswith((b"tree\n", b"tree\r\n")):
        return _lightgbm(text.decode().replace("\r\n", "\n"))
    if text.startswith(b"{"):
        document = json.loads(text, object_pairs_hook=_without_repeats)
        if "learner" in document:
            return _xgboost(document, text)
        if "features_info" in document:
            return _catboost(path, data, "json")
        if str(document.get("format")).startswith("onetree"):
            return import_module("onetree.tree").load(path)
    elif data.startswith(b"\x80") or path.suffix.lower() in PICKLES or data.startswith(_PACKED):
        if not trust_pickle:
            raise ModelError(
                f"{path} is a pickle, which can run any code when opened. If you trust where it came from, "
                "pass --trust-pickle (in Python, trust_pickle=True)."
            )
        return import_module("joblib").load(path)
    raise ModelError(f"{path} is not a model file of XGBoost (JSON or UBJ), LightGBM, CatBoost, skops or pickle.")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    need(len(fields) == len(pairs), "a field is given twice")
    return fields


def _xgboost(document: dict[str, Any], data: bytes) -> Any:
    """A wrapper's file gives a wrapper again, since only that stops at the best iteration."""
    xgboost = require("xgboost", "An XGBoost model")
    if not xgb.check(document):
        try_out("xgboost", data)
    kind = json.loads(document["learner"]["attributes"].get("scikit_learn", "{}")).get("_estimator_type")
    model = {"classifier": xgboost.XGBClassifier, "regressor": xgboost.XGBRegressor}.get(kind, xgboost.Booster)()
    model.load_model(bytearray(data))
    return model


def _lightgbm(text: str) -> Any:
    lightgbm = require("lightgbm", "A LightGBM model")
    if not lgbm.check(text):
        try_out("lightgbm", text.encode())
    return lightgbm.Booster(model_str=text)


def _catboost(path: Path, data: bytes, format: str) -> Any:
    catboost = require("catboost", "A CatBoost model")
    try_out(format, data)
    model = catboost.CatBoost().load_model(str(path), format=format)
    loss = str(model.get_all_params().get("loss_function"))
    if len(model.classes_) or loss == "CrossEntropy":
        return catboost.CatBoostClassifier().load_model(str(path), format=format)
    # Only the regressor's predict undoes the logarithm of these losses.
    is_logged = loss.startswith(("Poisson", "Tweedie"))
    return catboost.CatBoostRegressor().load_model(str(path), format=format) if is_logged else model
