import html
import json
import re

from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from tests.samples import loans

ODD_NAMES = {
    "age": "申込者の年齢（満年齢、申込時点での値）",
    "income": "</script><img src=x onerror=alert(1)>",
    "debt ratio": 'a "b" & c\\n {{ 7*7 }} $x^$ `d` #1;',
    "region": "a_very_long_name_" * 12,
}
ODD_CLASSES = ("<b>no</b>", "はい & <!--", "a\tb\x00")


def fitted(estimator, X, y):
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    encode = make_column_transformer((encoder, ["job", "region", "owner"]), remainder="passthrough")
    return make_pipeline(encode, estimator).fit(X, y)


def odd_rows(n=500):
    return loans(n)[0].rename(columns=ODD_NAMES)


def data_of(report):
    return json.loads(re.search(r'id="tree-data">(.*?)</script>', report.html, re.S)[1])


def text_of(report, section=None):
    """What a reader sees of the page, or of one section, with single spaces."""
    page = report.html[report.html.index("<body>") : report.html.index("<script")]
    if section:
        page = re.search(rf'<section id="{section}">(.*?)</section>', page, re.S)[1]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())
