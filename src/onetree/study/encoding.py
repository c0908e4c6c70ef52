"""The step in front of each learner: raw columns in, numbers out, one column at a time."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, StandardScaler

# Past these counts, a column's rarest categories share one code.
MAX_ONE_HOT = 64
MAX_NATIVE = 250  # histogram boosting takes 255


class Form(NamedTuple):
    """How a learner is given the table."""

    categories: str  # "native", "ordinal" or "onehot"
    fills_numbers: bool
    fills_categories: bool


def is_category(column: pd.Series) -> bool:
    """Booleans are not: they reach the learners as 0 and 1."""
    if column.dtype == object:
        return pd.api.types.infer_dtype(column) != "boolean"
    return column.dtype.kind == "O"


def days_since_1970(dates: Any) -> np.ndarray:
    """Saved models refer to this function by its module and name."""
    moments = (pd.to_datetime(column, utc=True, format="ISO8601") for _, column in pd.DataFrame(dates).items())
    return np.column_stack([(column - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1) for column in moments])


def make_encoder(X: pd.DataFrame, form: Form) -> ColumnTransformer:
    """Categories come first in its output."""
    categories = [name for name in X if is_category(X[name])]
    texts = [name for name in categories if X[name].dtype == object]
    dates = [name for name in X if X[name].dtype.kind == "M"]
    numbers = [name for name in X if name not in categories and name not in dates]
    steps = [
        ("texts", _categories(form), texts),
        ("codes", _categories(form), [name for name in categories if name not in texts]),
        ("numbers", _numbers(form), numbers),
        ("dates", make_pipeline(FunctionTransformer(days_since_1970), _numbers(form)), dates),
    ]
    encoder = ColumnTransformer([step for step in steps if step[2]], sparse_threshold=0)
    return encoder.set_output(transform="default")


def _numbers(form: Form) -> Any:
    if form.fills_numbers:
        return SimpleImputer(strategy="median", keep_empty_features=True)
    return StandardScaler(with_mean=False, with_std=False)  # changes no value, but gives floats for any dtype


def _categories(form: Form) -> Any:
    if form.categories == "onehot":
        encoder = OneHotEncoder(handle_unknown="ignore", max_categories=MAX_ONE_HOT, sparse_output=False)
    else:
        other = np.nan if form.categories == "native" else -1
        encoder = OrdinalEncoder(
            handle_unknown="use_encoded_value",
            unknown_value=other,
            encoded_missing_value=other,
            max_categories=MAX_NATIVE if form.categories == "native" else None,
        )
    if form.fills_categories:
        return make_pipeline(SimpleImputer(strategy="most_frequent", keep_empty_features=True), encoder)
    return encoder
