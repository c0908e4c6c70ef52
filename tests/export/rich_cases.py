"""Trees that defer, or have derived columns or formulas, each with a frame of rows that are hard for it."""

import math
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pandas as pd

import onetree
from onetree.data.schema import Column, Schema
from onetree.tree import Tree
from onetree.tree.derived import declare
from onetree.tree.formulas import Formula, Term
from onetree.tree.nodes import Nodes
from onetree.tree.splits import LEAF, Splits, pack_sets
from tests.export.cases import MIXED, as_frame, edge_rows, grown

COLUMNS = Schema(
    (
        Column("which"),
        Column("a"),
        Column("b"),
        Column("start", "date", zone="UTC"),
        Column("end", "date"),
        Column("stay", "duration"),
        Column("job", "category", ("clerk", "nurse", "pilot")),
        Column("grade", "category", (1, 3, 0.1)),
        Column("owner", "category", (False, True)),
    )
)
ARITHMETIC = [
    "a / b",
    "a * b + a",
    "a - b",
    "0.35 * a + b / 3",
    "a / (b - 2) / 7",
    "1 / a * b",
    "-abs(a) * (0.1 * 3)",
    "min(a, b) - max(a, 2.5)",
    "max(a / b, -1)",
    "log(a)",
    "(a < b) / (2 + (a <= b)) + (a > 2) - 4 * (b >= a) + 8 * (a == b) + 16 * (b != 0)",
    "(a in [2, 0.1]) + 2 * (a + b not in [5])",
    "a / 0 + b * (1 / 0)",
    "stay / 3600",
    "(job in ['clerk', 'spy']) + 2 * (job != 'nurse')",
    "(grade in [3, 0.1]) + 2 * (owner == True)",
    " + ".join(["a / b"] * 12),
]
CALENDAR = [*(f"{part}(start)" for part in ("year", "month", "day", "weekday", "hour")), "days(end, start)"]
NUMBERS = [math.nan, 0.0, 2.0, 3.0, -7.0, 0.1, 1e-3, 1234.5678]
HUGE = [1e200, -1e308, 1e308]
MOMENTS = [
    "2024-02-29T23:59:59.5Z",
    "2024-03-01T00:00:00Z",
    "2024-03-01T01:30:00+09:00",
    "2023-12-31T20:00:00-05:00",
    "2023-02-28T12:00:00Z",
    "2000-02-29T00:00:00Z",
    "2100-03-01T00:00:00Z",
    "1969-12-31T23:59:59.5Z",
    "1955-06-05T06:00:00Z",
    "2021-03-14T02:30:00Z",
    None,
]
WORDS = ["late", "café", "taxi", "ok", "x_1", "москва"]
REVIEWS = [
    *["Too LATE!", "later", "chocolate", "late_fee", "late2", "so\nlate\n", "late-ish", "élate", "late²", "'late'"],
    *[
        "CAFÉ.",
        "cafe",
        "cafés",
        "TAXİS",
        "İlate",
        "O\u212a",
        "x_1 ok",
        "в МОСКВА",
        "late\u0301",
        "😀late😀",
        "日本late",
    ],
    *["?", None],
]


def from_nested(spec):
    """Splits from None for a leaf, or (column, threshold, whether missing goes left, left, right)."""
    rows = []

    def add(node):
        place = len(rows)
        rows.append((LEAF, 0.0, False, LEAF, LEAF))
        if node:
            rows[place] = (*node[:3], add(node[3]), add(node[4]))
        return place

    add(spec)
    arrays = (np.array(x, kind) for x, kind in zip(zip(*rows, strict=True), ("i4", "f8", "?", "i4", "i4"), strict=True))
    return Splits(*arrays, *pack_sets(len(rows), {}))


def _search(column, cuts, below=None, start=0):
    """A balanced tree of tests at the cuts. `below(i)` is what hangs under the i-th interval."""
    if not cuts:
        return below and below(start)
    half = len(cuts) // 2
    left, right = _search(column, cuts[:half], below, start), _search(column, cuts[half + 1 :], below, start + half + 1)
    return column, cuts[half], half % 2 == 0, left, right


def _numbered(schema, splits, derived):
    return Tree(schema, splits, Nodes(value=np.arange(len(splits), dtype=float)[:, None]), derived=derived)


def around(column, numbers):
    """A tree with a leaf for missing values, and a narrow one around each number."""
    cuts = sorted({number + step for number in numbers for step in (-0.01, 0.01)})
    return _numbered(Schema((column,)), from_nested((0, math.inf, False, _search(0, cuts), None)), ())


def probing(schema, expressions, rows, exact=True):
    """`which` picks an expression, and tests at its own values on the rows, and just below, show any change in them."""
    derived = declare({f"d{i}": text for i, text in enumerate(expressions)}, schema)
    chooser, first = [i + 0.5 for i in range(len(derived) - 1)], len(schema)
    sketch = from_nested(_search(0, chooser, lambda i: (first + i, 0.0, True, None, None)))
    values = _numbered(schema, sketch, derived).router.read(rows.assign(which=0))[0]

    def tests(i):
        found = np.unique(values[first + i][~np.isnan(values[first + i])])
        found = found[:: 1 + len(found) // 12]
        if exact and "log" not in expressions[i]:
            cuts = np.r_[found, np.nextafter(found[found != 0], -np.inf)]
        else:
            cuts = np.r_[found + 1e-9 * (1 + abs(found)), found - 1e-9 * (1 + abs(found))]
        return first + i, math.inf, False, _search(first + i, np.unique(cuts).tolist()), None

    frame = pd.concat([rows.assign(which=i) for i in range(len(derived))], ignore_index=True)
    return _numbered(schema, from_nested(_search(0, chooser, tests)), derived), frame


def rows_of(numbers, moments=MOMENTS):
    pairs = list(product(numbers, repeat=2))
    rng = np.random.default_rng(0)

    def cycled(values):
        return pd.Series(rng.permutation(np.resize(np.array(values, object), len(pairs))), dtype=object)

    stays = [pd.Timedelta(text) for text in ("0s", "90min", "3 days 00:00:00.25", "-36h")]
    return pd.DataFrame(pairs, columns=["a", "b"]).assign(
        start=cycled([pd.Timestamp(text) for text in moments]),
        end=cycled([pd.Timestamp(text) for text in moments]),
        stay=cycled([*stays, None]),
        job=cycled(["clerk", "nurse", "pilot", "spy", "", None]),
        grade=cycled([1, 3, 0.1, 8, None]),
        owner=cycled([True, False, None]),
    )


def _words():
    schema = Schema((Column("which"), Column("review", "category")))
    return probing(schema, [f"contains(review, '{word}')" for word in WORDS], pd.DataFrame({"review": REVIEWS}))


def with_deferring(tree, seed=0):
    defers = np.random.default_rng(seed).random(tree.n_nodes) < 0.3
    columns = tuple(replace(column, has_missing=j % 3 == 2) for j, column in enumerate(tree.schema))
    return replace(tree, schema=Schema(columns), nodes=replace(tree.nodes, defers=defers))


def _deferring(classes, leaves=30):
    tree = with_deferring(grown(MIXED, leaves, classes, seed=1))
    return tree, as_frame(tree, edge_rows(tree, most=40))


def _formulas(defers=False):
    rng = np.random.default_rng(3)
    derived = declare({"ratio": "a / b", "weekday": "weekday(start)"}, COLUMNS)
    splits = from_nested((1, 1.0, True, _search(9, [-1.0, 0.5]), _search(2, [0.0, 2.5, 5.0])))
    terms = [
        Term(1, 85.0, -5.0, 100.0, 2.5),
        Term(2, -0.3, 0.0, 10.0, -4.0),
        Term(5, 1e-3, 0.0, 2e5, 60.0),
        Term(6, 12.5, code=1),
        Term(7, -3.0, code=2),
        Term(8, 7.0, code=1),
        Term(9, 2.25, -3.0, 3.0, 0.0),
        Term(10, -1.0, 0.0, 6.0, 3.0),
    ]
    formulas = np.full(len(splits), None, object)
    for count, node in enumerate(np.flatnonzero(splits.feature == LEAF)[1:]):
        formulas[node] = Formula(rng.normal(), tuple(terms[i] for i in rng.permutation(8)[: 5 - count]), -300.0, 4000.0)
    tree = _numbered(COLUMNS, splits, derived)
    tree = replace(tree, nodes=replace(tree.nodes, formula=formulas))
    return with_deferring(tree, seed=2) if defers else tree, rows_of(NUMBERS).assign(which=0)


def _one_formula():
    formula = np.array([Formula(1.5, (Term(1, 2.0, -1.0, 5.0, 0.5),), -9.0, 9.0)], object)
    tree = Tree(COLUMNS, from_nested(None), Nodes(value=np.zeros((1, 1)), formula=formula))
    return tree, rows_of(NUMBERS).assign(which=0)


def _aliases():
    smoker = Column("smoker", "category", ("no", "yes"), aliases=((" yes", "yes"), ("NO", "no"), ("?", None)))
    rate = Column("rate", "category", (0.1, 0.2, float(np.float32(0.3))))
    tree = grown(Schema((smoker, rate, Column("stay", "duration"))), 25, seed=2)
    rates = [0.1, float(np.float32(0.1)), float(np.float32(0.2)), 0.3, 0.4, None]
    rows = product(
        ["yes", " yes", "NO", "?", "", "maybe", None], rates, [pd.Timedelta(seconds=s) for s in (-50, 0.5, 70)]
    )
    return tree, pd.DataFrame(rows, columns=tree.schema.names, dtype=object)


BY_HAND = """
task = "regression"
if a < 0:
    return 10 - 0.5 * (a / b)
elif b >= 2:
    if start < "2024-03-01": return 1, name="Early"
    elif stay < "1:30:00": return 2
    else: return 3 * b
elif start <= "2023-02-28 12:00:00":
    return 4, name="It's old"
else:
    return 5
"""


def _by_hand():
    """Strict comparisons at values that rows have, and formulas with no bounds."""
    rows = rows_of(NUMBERS)
    rows = rows.assign(start=pd.to_datetime(rows.start, utc=True), stay=pd.to_timedelta(rows.stay))
    return onetree.from_text(BY_HAND, rows[["a", "b", "start", "stay"]]), rows


RICH = {
    "formulas by hand": _by_hand,
    "arithmetic": lambda: probing(COLUMNS, ARITHMETIC, rows_of(NUMBERS + HUGE)),
    "infinities": lambda: probing(COLUMNS, ARITHMETIC[:3] + ARITHMETIC[7:11], rows_of([0.0, 2.0, math.inf, -math.inf])),
    "calendar": lambda: probing(COLUMNS, CALENDAR, rows_of(NUMBERS[:5])),
    "words": _words,
    "formulas": _formulas,
    "one formula": _one_formula,
    "deferring formulas": lambda: _formulas(defers=True),
    "deferring text": lambda: _deferring(("no", "yes", "maybe")),
    "deferring integers": lambda: _deferring((0, -1), 12),
    "deferring booleans": lambda: _deferring((False, True), 6),
    "deferring values": lambda: _deferring(None, 12),
    "aliases": _aliases,
}


@cache
def rich(name):
    """A tree, and a frame of rows for it."""
    return RICH[name]()
