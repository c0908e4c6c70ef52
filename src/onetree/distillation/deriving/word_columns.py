"""Rules over words, for the columns of text that a model gives to a vectoriser.

While a tree is learned, such a column stands as a category for each distinct text. The tree never tests it, and is
offered `contains(column, word)` for the words that go with the model's answers. The finished tree keeps no text.
"""

import re

import numpy as np
from scipy import sparse

from onetree.data.schema import Column, Schema
from onetree.distillation.binned.training_data import TrainingData
from onetree.distillation.inputs.labelled import LabelledRows
from onetree.distillation.options import Options
from onetree.errors import OneTreeError
from onetree.settings import SETTINGS
from onetree.teachers import Teacher
from onetree.tree import Tree
from onetree.tree.derived import DerivedColumn
from onetree.tree.expressions import Call, Name
from onetree.tree.expressions.evaluating import WORD
from onetree.tree.recoding import without_texts


def _searched(schema: Schema, options: Options) -> list[int]:
    """The columns of text in which words are looked for."""
    if options.derived not in ("auto", "search"):
        return []
    barred = {schema.index(name) for name in options.excluded if not isinstance(name, str) or name in schema.names}
    return [j for j, column in enumerate(schema) if column.is_text and j not in barred]


def refuse_other_words(teacher: Teacher, options: Options) -> None:
    """A rule about a word would mislead if the model's words were not those of `contains`."""
    for j in _searched(teacher.schema, options):
        name = teacher.schema.names[j]
        for obstacle in filter(None, (own.obstacle for own in teacher.vectorisers.get(name, ()))):
            raise OneTreeError(
                f"Rules over the words of {name!r} would not read that text as the model does: {obstacle}. Give "
                f"derived=None or exclude=[{name!r}] to set the text aside, or choose the words yourself, as in "
                f"""derived={{"late": '{Call("contains", (Name(name),), ("late",))}'}}."""
            )


def word_columns(data: TrainingData, leaves: int | None, options: Options) -> list[DerivedColumn]:
    """The words that a greedy tree uses, and then those that say most about the answers on their own."""
    tuned, schema = SETTINGS.derived, data.rows.schema
    if not (searched := _searched(schema, options)):
        return []
    rows = data.rows.where(np.arange(len(data.rows)) % (1 + len(data.rows) // tuned.word_rows) == 0)
    least = 1 if leaves is None else tuned.least_word_rows
    found = [_presence(schema[j], rows.matrix[:, j], data.vocabularies.get(schema.names[j]), least) for j in searched]
    pairs = [(schema.names[j], word) for j, (words, _) in zip(searched, found, strict=True) for word in words]
    if not pairs:
        return []
    presence, targets = sparse.hstack([own for _, own in found], format="csc"), _targets(rows)
    alone = _gains_alone(presence, targets, rows.weights)
    tried = np.argsort(-alone, kind="stable")[: tuned.tried_words]
    in_tree = _gains_in_tree(presence[:, tried], rows, targets, leaves)
    most = min(tuned.most_words, tuned.words_per_leaf * (leaves or tuned.most_words))
    most = min(most, max(tuned.fewest_words, tuned.word_cells // len(data.training)))
    best = tried[np.argsort(-in_tree, kind="stable")[: max(most, tuned.fewest_words)]]
    return [DerivedColumn.of(Call("contains", (Name(pairs[i][0]),), (pairs[i][1],))) for i in best.tolist()]


def _presence(
    column: Column, codes: np.ndarray, known: frozenset[str] | None, least: int
) -> tuple[list[str], sparse.csc_matrix]:
    """The words that the model knows and at least `least` rows have, and a matrix of which rows have each."""
    find, places = re.compile(WORD).findall, dict[str, int]()
    starts, entries = [0], list[int]()
    for code in codes.tolist():
        words = dict.fromkeys(find(str(column.decode(code) or "").lower()))
        entries += [places.setdefault(word, len(places)) for word in words if known is None or word in known]
        starts.append(len(entries))
    matrix = sparse.csr_matrix((np.ones(len(entries), np.float32), entries, starts), (len(codes), len(places)))
    is_common = np.bincount(entries, minlength=len(places)) >= least
    return [word for word, place in places.items() if is_common[place]], matrix.tocsc()[:, is_common]


def _targets(rows: LabelledRows) -> np.ndarray:
    """The model's values or, for each of its commonest classes, the sum of the label and the probability."""
    labels, scores = rows.answers
    if labels is None:
        assert scores is not None
        return (scores - scores.mean()) / (scores.std() or 1)
    common = np.argsort(-np.bincount(labels), kind="stable")[: SETTINGS.derived.word_classes]
    return 1.0 * (labels[:, None] == common) + (0 if scores is None else scores[:, common])


def _gains_alone(presence: sparse.csc_matrix, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The squared error that one test for each word would remove."""
    centred = (targets - np.average(targets, axis=0, weights=weights)) * weights[:, None]
    with_word, total = presence.T @ weights, weights.sum()
    return ((presence.T @ centred) ** 2).sum(axis=1) * total / (with_word * (total - with_word)).clip(1e-9)


def _gains_in_tree(
    presence: sparse.csc_matrix, rows: LabelledRows, targets: np.ndarray, leaves: int | None
) -> np.ndarray:
    """Each word's importance in a greedy tree that has the other columns too. Our own learner takes no sparse rows."""
    from sklearn.tree import DecisionTreeRegressor

    others = rows.matrix[:, [not column.is_text for column in rows.schema]]
    ranks = np.empty(others.shape, np.float32)
    for j, values in enumerate(others.T):
        ranks[:, j] = np.unique(values, return_inverse=True)[1]
    size = None if leaves is None else max(2, SETTINGS.derived.words_per_leaf * leaves)
    greedy = DecisionTreeRegressor(max_leaf_nodes=size, min_impurity_decrease=1e-9, random_state=0)
    greedy.fit(sparse.hstack([presence, sparse.csc_matrix(ranks)], format="csc"), targets, rows.weights)
    return greedy.feature_importances_[: presence.shape[1]]


def with_words_only(tree: Tree, teacher: Teacher) -> Tree:
    """The finished tree, without the texts that it was learned on. A note names what its words cannot follow."""
    for name, vectorisers in teacher.vectorisers.items():
        if name in tree.used_features and any(own.reads_phrases for own in vectorisers):
            tree = tree.with_notes(f"The model also reads phrases in {name!r}. Rules test single words only.")
    return without_texts(tree)
