"""Telling identifiers from categories, so that no rule names a person.

A rule that lists customers leaks them into every export, and says nothing about new rows. By their counts alone, 300
customers with three rows each look just like 300 postcodes, so a column's name and the form of its values count too.
"""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from onetree.data.schema import Column
from onetree.distillation.inputs.labelled import LabelledRows
from onetree.distillation.options import Options, Stream
from onetree.settings import SETTINGS
from onetree.teachers import Answers, Teacher
from onetree.tree import Tree


def _word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


PEOPLE = _word_set(
    "account acct applicant author borrower buyer card cardholder client cust customer doctor donor driver employee "
    "guest holder household member owner passenger patient people person player policyholder seller student subject "
    "subscriber user visitor"
)
PERSONAL = _word_set(
    "email fullname firstname guid iban ip lastname login mail msisdn passport phone ssn surname telephone username "
    "uuid"
)
KEYS = _word_set("address hash id ids identifier key name no nr num number ref reference")
CATEGORIES = _word_set(
    "agency airport area band branch brand carrier category channel city class country county currency department "
    "diagnosis district group industry item job language location make manufacturer merchant model municipality "
    "nationality neighborhood neighbourhood occupation plan postal postcode product province region route school "
    "sector segment shop sku state station status store team town type vendor zip zipcode zone"
)
# An e-mail address, a UUID or hash, an IP address, or a long number such as a telephone's, a card's or an IBAN.
PERSONAL_VALUE = re.compile(r"\S+@\S+\.\w+|[0-9a-fA-F-]{24,}|\d{1,3}(\.\d{1,3}){3}|(\+|[A-Z]{2})?(\d[ ()-]*){10,}")


def find_identifiers(rows: LabelledRows) -> list[int]:
    """The positions of the columns whose values stand for single people or single rows."""
    columns = ((j, column) for j, column in enumerate(rows.schema) if not column.is_text)
    return [j for j, column in columns if column.kind == "category" and _is_identifier(column, rows.matrix[:, j], rows)]


def _is_identifier(column: Column, codes: np.ndarray, rows: LabelledRows) -> bool:
    tuned = SETTINGS.distill
    present, counts = np.unique(codes[codes >= 0].astype(int), return_counts=True)
    values = [column.categories[code] for code in present[:200]]
    if sum(isinstance(value, str) and bool(PERSONAL_VALUE.fullmatch(value)) for value in values) > len(values) / 2:
        return "@" in "".join(map(str, values)) or len(present) > tuned.few_categories
    if len(present) <= tuned.few_categories or column.ordered:
        return False
    words = _words(column.name)
    is_mostly_unique = len(present) > counts.sum() / 2
    if CATEGORIES.intersection(words):
        return is_mostly_unique and len(present) > tuned.many_categories
    if _names_people(words) or is_mostly_unique or _are_groups(codes, rows.groups):
        return True
    # Nothing says what the values are. Go by how many rows share a typical row's value.
    typical = np.median(np.repeat(counts, counts))
    return any(len(present) > distinct and typical < shared for distinct, shared in tuned.identifier_counts)


def _words(name: str) -> list[str]:
    """The words of customerID, customer_id, CUSTOMERID and the like."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    known = PEOPLE | CATEGORIES
    joined = {
        word: [word[: -len(key)], key] for word in words for key in KEYS if word.removesuffix(key) in known - {word}
    }
    return [part for word in words for part in joined.get(word, [word])]


def _names_people(words: list[str]) -> bool:
    """Such as "customer", "patient_id", "name" or "work e-mail", but not "customer tier" or "email provider"."""
    others = [word for word in words if word not in KEYS]
    if not others or others[-1] in ("first", "last", "full"):
        return bool(words)
    return others[-1] in PEOPLE | PERSONAL or others[-1] == "code" and bool(PEOPLE.intersection(others))


def _are_groups(codes: np.ndarray, groups: np.ndarray | None) -> bool:
    """Whether the column divides the rows just as `groups` does. New rows are then in new groups."""
    if groups is None:
        return False
    return np.array_equal(pd.factorize(codes, use_na_sentinel=False)[0], pd.factorize(groups, use_na_sentinel=False)[0])


def with_identifier_warnings(
    tree: Tree, identifiers: Sequence[int], rows: LabelledRows, teacher: Teacher, options: Options
) -> Tree:
    """A warning for each identifier that the tree does name, or that the model leans on, as shuffling it shows."""
    tuned, rng, warnings = SETTINGS.distill, options.rng(Stream.SHUFFLED_COLUMNS), []
    texts = [j for j, own in enumerate(rows.schema) if own.is_text and {j, own.name}.isdisjoint(options.excluded)]
    for j in [*identifiers, *texts]:
        if j in tree.router.tested:
            warnings.append(f"Rules list values of {rows.schema.names[j]!r}, which looks like an identifier.")
        if j in tree.router.used:
            continue
        picked = rng.permutation(len(rows))[: tuned.probe_rows]
        matrix, before = rows.matrix[picked], rows.answers.take(picked)
        matrix[:, j] = rng.permutation(matrix[:, j])
        after = teacher.try_answer(matrix)
        if after is None:
            continue
        by_chance = _disagreement(before, before.take(rng.permutation(len(picked))))
        share = _disagreement(before, after) / by_chance if by_chance else 0.0
        if share >= tuned.leaning_share:
            holds, advice = _why_untested(rows.schema[j], options)
            warnings.append(
                f"The model leans on {rows.schema.names[j]!r}, which this tree does not test, as it holds {holds}. "
                f"Shuffling that column alone changes the model's answers {min(share, 1):.0%} as much as "
                f"shuffling all of them. {advice}"
            )
    return tree.with_warnings(*warnings)


def _why_untested(column: Column, options: Options) -> tuple[str, str]:
    """What the column holds, and what the user can do."""
    if not column.is_text:
        return "identifiers or free text", "If its values are categories that rules may name, set allow_identifiers."
    if options.derived in ("auto", "search"):
        return "free text", "No single word of it earned a place in a tree of this size."
    return "free text", 'For rules over its words, give derived="auto" or declare them with contains().'


def _disagreement(first: Answers, second: Answers) -> float:
    """The share of labels that differ, or the mean squared difference of the values."""
    if first.labels is not None:
        return float(np.mean(first.labels != second.labels))
    assert first.scores is not None and second.scores is not None
    return float(np.mean((first.scores - second.scores) ** 2))
