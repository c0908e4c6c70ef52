"""XGBoost's binary form of a model, against its JSON text."""

import json

import numpy as np
import pytest
from xgboost import XGBRegressor

from onetree.teachers.readers import ubjson
from tests.samples import loans


def assert_same(binary, text):
    if isinstance(text, dict):
        assert binary.keys() == text.keys()
        for key in text:
            assert_same(binary[key], text[key])
    elif isinstance(binary, np.ndarray):
        assert np.array_equal(binary, np.array(text).astype(binary.dtype), equal_nan=True)
    elif isinstance(text, list):
        for pair in zip(binary, text, strict=True):
            assert_same(*pair)
    else:
        assert binary == (np.float32(text) if isinstance(text, float) else text)


@pytest.mark.parametrize("booster", ["gbtree", "dart"])
def test_it_reads_what_the_json_text_holds(booster):
    X, risk = loans(300)
    X = X[["job", "region"]].astype("category").join(X.select_dtypes("number"))
    model = XGBRegressor(n_estimators=3, booster=booster, enable_categorical=True).fit(X, risk).get_booster()
    assert_same(ubjson.loads(model.save_raw("ubj")), json.loads(model.save_raw("json")))
