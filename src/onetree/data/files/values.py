"""Text to numbers, dates and categories. A parser takes a column's distinct texts and keeps to one notation."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from onetree.data.files.cells import FORMULA_START, PLAIN_NUMBER, fold
from onetree.data.schema import Label, plain, spelling

MISSING = frozenset(["", "?", "n/a", "na", "n.a.", "nan", "null", "#n/a", "<na>", "nat", "\\n"])
NO_NUMBER = MISSING | {"none", "-", "--", "."}  # in a column of text, these may mean something

_GROUPED = r"[+-]?(?:[0-9]+|[1-9][0-9]{0,2}(?:[%s '][0-9]{3})+%s)(?:[%s][0-9]*)?(?:e[+-]?[0-9]+)?"
_LAKHS = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"
_NUMBER = {
    ".": re.compile(_GROUPED % (",", _LAKHS, ".") + f"|{PLAIN_NUMBER}|[+-]?inf(?:inity)?"),
    ",": re.compile(_GROUPED % (".", "", ",") + "|[+-]?,[0-9]+|[+-]?inf(?:inity)?"),
}
_UNIT = re.compile(r"^([+-]?)([$€£¥₹]) ?| ?([$€£¥₹%])$")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"(?:(?:t|,? )\d\d?:\d\d.{0,24})?"
_YEAR_LAST = re.compile(rf"(\d\d?)([/.-])(\d\d?)\2(\d{{4}}|(?<!\.)\d\d|(?<=\d\d\.\d\d\.)\d\d)({_TIME})")
_DATE = re.compile(
    rf"(?:\d{{4}}([/.-])\d\d?\1\d\d?|\d\d?[ -]{_MONTH}[ -]\d\d(?:\d\d)?|{_MONTH} \d\d?,? \d{{4}}){_TIME}"
)
_GUARD = re.compile(f"^'(?={FORMULA_START})")


class OddCell(Exception):
    """A text that the column cannot take: its place among the distinct texts, and what is wrong with it."""

    def __init__(self, place: int, problem: str) -> None:
        self.place, self.problem = place, problem


def tidy(text: str) -> str:
    """Text without stray spaces, with its accents composed, and without the apostrophe that guards a formula."""
    return _GUARD.sub("", unicodedata.normalize("NFC", text).replace("\xa0", " ").strip())


def word_key(text: str) -> str:
    """The same key for ways of typing one word. In a short code, such as Aa, case may matter."""
    key = fold(tidy(text)).removesuffix(".")
    return key if len(key) > 3 or key in ("yes", "no") else unicodedata.normalize("NFKC", tidy(text))


def _without_unit(text: str) -> tuple[str, str]:
    """The digits with their sign in front, and the currency or per cent sign."""
    if text[-1:] in ")-" and (owed := re.fullmatch(r"\((.+)\)|(.+)-", text)):
        text = "-" + (owed[1] or owed[2])
    found = _UNIT.search(text)
    return (_UNIT.sub(r"\1", text, count=1), found[2] or found[3]) if found else (text, "")


def marks(text: str) -> str:
    """The decimal marks with which a folded text is a number: ".", ",", both or none."""
    text = _without_unit(text)[0]
    return "".join(mark for mark, pattern in _NUMBER.items() if len(text) < 400 and pattern.fullmatch(text))


def decimal_mark(texts: Sequence[str]) -> str | None:
    """The mark that most of the folded texts need, if any needs one."""
    votes = Counter(marks(text) for text in texts if "," in text or "." in text)
    return max(".,", key=votes.__getitem__) if votes["."] or votes[","] else None


def is_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text) or _YEAR_LAST.fullmatch(text))


class Numbers:
    def __init__(self, usual_mark: str | None, separator: str | None) -> None:
        self._usual = usual_mark  # in the rest of the file
        self._separator = separator
        self._mark: str | None = None
        self._unit = ""

    @property
    def is_plain(self) -> bool:
        """Whether a text such as 1.234 means here what it means to a program."""
        if self._separator is None:  # a workbook or JSON
            return self._mark != ","
        # Semicolons are the custom where points may part the thousands.
        return (self._mark or self._usual or ("," if self._separator == ";" else ".")) == "."

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        texts = [fold(text) for text in texts]
        self._mark = self._mark or decimal_mark(texts)
        return np.array([np.nan if text in NO_NUMBER else self._one(place, text) for place, text in enumerate(texts)])

    def _one(self, place: int, text: str) -> float:
        if text in ("true", "false"):
            return float(text == "true")
        possible, (digits, unit) = marks(text), _without_unit(text)
        mark = self._mark or self._usual
        if self._separator is None and re.fullmatch(PLAIN_NUMBER, text[:400]):
            mark = None if self._mark == "," and possible == ".," else "."
        if mark is None and possible == ".," and ("," in text or ("." in text and not self.is_plain)):
            fix = "Save the file without thousands separators, and decimals with other than three places"
            raise OddCell(place, f"may have a decimal mark or a thousands separator. {fix}")
        self._unit = self._unit or unit
        if (mark or ".") not in possible or unit not in ("", self._unit):
            raise OddCell(place, "is not a number like the others. Correct it, or leave the cell empty")
        digits = re.sub(r"[. ']", "", digits).replace(",", ".") if mark == "," else re.sub(r"[, ']", "", digits)
        return float(f"{float(digits) / 100:.15g}") if unit == "%" else float(digits)


class Dates:
    """Moments with a time zone become UTC."""

    def __init__(self) -> None:
        self._day_first: bool | None = None

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        texts = [fold(text) for text in texts]
        parts = {place: found for place, text in enumerate(texts) if (found := _YEAR_LAST.fullmatch(text))}
        if self._day_first is None:
            self._day_first = _is_day_first(parts)
        written = [text.upper() if is_date(text) else None for text in texts]
        for place, found in parts.items():
            day, month = (found[1], found[3]) if self._day_first else (found[3], found[1])
            year = found[4] if len(found[4]) == 4 else ("19" if found[4] >= "69" else "20") + found[4]
            written[place] = f"{year}-{month:0>2}-{day:0>2}{found[5].upper()}" if int(month) <= 12 else None
        moments = _moments(written, "ISO8601")
        rest = np.flatnonzero(np.isnat(moments))
        moments[rest] = _moments([written[place] for place in rest], "mixed")
        for place in np.flatnonzero(np.isnat(moments)).tolist():
            if texts[place] not in NO_NUMBER:
                raise OddCell(place, "is not a date like the others. Write dates as 2024-01-31")
        return moments


def _moments(texts: Sequence[str | None], format: str) -> np.ndarray:
    moments = pd.to_datetime(pd.Series(texts, dtype=object), format=format, errors="coerce", utc=True)
    return moments.dt.tz_localize(None).to_numpy("datetime64[us]", copy=True)


def _is_day_first(parts: dict[int, re.Match[str]]) -> bool | None:
    days = sum(int(found[1]) > 12 or found[2] == "." for found in parts.values())
    months = sum(int(found[3]) > 12 for found in parts.values())
    if days or months:
        return days >= months
    for place, found in parts.items():
        if int(found[1]) != int(found[3]):
            raise OddCell(place, "may have the day or the month first. Write dates as 2024-01-31")
    return None


class Words:
    """Text, tidied, with the signs for a missing value as None."""

    def __init__(self, sample: Sequence[str]) -> None:
        others = [text for text in map(tidy, sample) if text.casefold() not in MISSING]
        among_codes = len(others) > 1 and all(re.fullmatch("[A-Z]{2,5}", text) for text in others)
        self._kept = "NA" if among_codes and "YES" not in others else None  # Namibia, or North America

    def __call__(self, texts: Sequence[str]) -> list[str | None]:
        return [None if text.casefold() in MISSING and text != self._kept else text for text in map(tidy, texts)]


def booleans(texts: Sequence[str]) -> list[bool | None]:
    texts = [fold(text) for text in texts]
    for place, text in enumerate(texts):
        if text not in NO_NUMBER and text not in ("true", "false"):
            raise OddCell(place, "is not true or false like the others")
    return [None if text in NO_NUMBER else text == "true" for text in texts]


class Categories:
    """Values as the known categories that they stand for. One that stands for none stays as it is."""

    def __init__(self, categories: Sequence[Label]) -> None:
        self.are_text = all(isinstance(category, str) for category in categories)
        self._exact = {spelling(category): category for category in categories}
        self._exact |= {category: category for category in categories if isinstance(category, str)}
        keys = Counter(map(word_key, map(spelling, categories)))
        self._near = {key: category for category in categories if keys[key := word_key(spelling(category))] == 1}
        self._near |= {tidy(text): category for text, category in self._exact.items()}
        if not self.are_text and all(isinstance(category, bool) for category in categories):
            self._exact |= {"0": False, "1": True}

    def __call__(self, values: Sequence[Any]) -> list[Label | None]:
        return [None if value != value else self._one(plain(value)) for value in values]

    def _one(self, value: Label) -> Label | None:
        text = value if isinstance(value, str) else spelling(value)
        if text in self._exact:
            return self._exact[text]
        text = tidy(text)
        for key in (text, word_key(text)):
            if key in self._near:
                return self._near[key]
        if text.casefold() in (MISSING if self.are_text else NO_NUMBER):
            return None
        if re.fullmatch(r"-?[0-9]{1,15}[.,]0+", text) and (whole := re.split("[.,]", text)[0]) in self._exact:
            return self._exact[whole]
        if self.are_text or not re.fullmatch(PLAIN_NUMBER, pointed := text[:400].replace(",", ".")):
            return text
        number = int(text) if text.isdigit() else float(pointed)
        return self._exact.get(spelling(number), number)
