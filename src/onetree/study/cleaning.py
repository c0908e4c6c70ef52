"""Giving each column of `fit`'s table its kind, and recording what that took, so that it can be done to later rows."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from onetree.data import frames, series, text_parsing, words
from onetree.data.files import converters
from onetree.data.files.cells import Cells
from onetree.data.schema import Column, Kind, Notation, plain
from onetree.study.encoding import lost_category
from onetree.tree import Tree
from onetree.tree.missing_values import with_missing_as

ADVICE = " If the column holds codes, list it under `categorical`; to do without it, under `drop`."
_KINDS: dict[str, Kind] = {"M": "date", "m": "duration"}


@dataclass
class Cleaner:
    raw: pd.DataFrame
    is_text_file: bool  # the reader has found its numbers and dates, and marked only empty cells as missing
    notations: Mapping[str, Notation]  # of those columns
    notes: list[str]
    readings: dict[str, Column] = field(default_factory=dict)  # for each column that a model could not take raw

    def clean(self, name: str, is_code: bool, is_target: bool) -> pd.Series:
        """The column as numbers, dates, durations, booleans, text or, for codes and ordered values, a categorical."""
        column = self.raw[name]
        if name in self.notations:
            self._record(column, self.notations[name])
        if is_declared := isinstance(column.dtype, pd.CategoricalDtype):
            if column.cat.ordered and all(isinstance(value, str | int) for value in column.cat.categories):
                return column
            column, is_code = column.astype(object).infer_objects(), True
        described = frames.infer_schema(column.to_frame())[0] if len(column) else Column(name)
        if described.kind == "date":
            return series.in_zone(column, described.zone).dt.as_unit("us")
        if described.kind == "duration":
            return pd.to_timedelta(column).astype("timedelta64[us]")
        if described.kind == "number":
            if not isinstance(column.dtype, np.dtype) or column.dtype == object:
                column = converters.narrow(pd.Series(column.to_numpy(float, na_value=np.nan), name=name))
            return _as_codes(column) if is_code else column
        if all(isinstance(category, bool) for category in described.categories):
            if described.has_missing:  # the mark for those may have been one that pandas does not know
                self.readings[name] = described
            return _with_nan(column).infer_objects()
        texts = self._as_texts(column)
        if not is_code and not self.is_text_file and (parsed := self._parse(texts)) is not None:
            return parsed
        merged = texts if is_declared else self._merge_spellings(texts, is_target)
        aliases = pd.DataFrame({"text": texts, "meant": merged}).dropna(subset="text").drop_duplicates("text")
        cleaned = _typed_codes(merged) if is_code and self.is_text_file else merged
        self._record_categories(column, cleaned, aliases[aliases["text"] != aliases["meant"]])
        return cleaned

    def record_names(self, cleaned: pd.DataFrame) -> None:
        """Have every column read, since scikit-learn's encoders find none by a name such as 0 or ("a", "x")."""
        for name in cleaned.columns.difference(list(self.readings)) if len(cleaned) else ():
            self.readings[name] = replace(frames.infer_schema(cleaned[[name]])[0], has_missing=True)

    def _as_texts(self, column: pd.Series) -> pd.Series:
        if pd.api.types.infer_dtype(column) != "string":
            column = column.map(lambda value: str(plain(value)), na_action="ignore")
        return _with_nan(column)

    def _parse(self, texts: pd.Series) -> pd.Series | None:
        """A frame's text as the numbers, dates or durations that it holds, if it does."""
        name, array = str(texts.name), converters.flat(pa.array(texts, pa.large_string(), from_pandas=True))
        if (kind := converters.kind_of(array)[0]) not in ("number", "date", "duration"):
            return None
        parser = text_parsing.parser_for(kind, None, frames.decimal_mark(self.raw))
        cells = Cells(pa.table({name: array}), np.arange(len(array)) + 1)
        values = converters.convert(cells, name, converters.for_parser(parser, steady=True), ADVICE)
        parsed = converters.narrow(pd.Series(values, name=name))
        self.notes.append(f"Column {name!r} was text, and is read as {kind}s.")
        self._record(parsed, parser.notation)
        return parsed

    def _merge_spellings(self, texts: pd.Series, is_target: bool) -> pd.Series:
        """Yes, yes and YES become the commonest of them, and marks such as ? become missing."""
        counts = texts.value_counts(sort=False).sort_values(ascending=False, kind="stable")
        distinct: list[str] = counts.index.tolist()
        is_mark = words.missing_among(distinct)
        # pandas would have read NA as missing, so a frame that has it as text means it.
        kept = [
            text for text in distinct if not is_mark(text) or (text in words.PANDAS_MISSING and not self.is_text_file)
        ]
        has_cased_codes, is_key = words.has_cased_codes(kept), len(kept) > len(texts) / 2
        usual: dict[str, str] = {}
        meant: dict[str, str] = {}
        for text in kept:
            is_exact = is_key or (has_cased_codes and words.is_short_code(text))
            # The answers for a frame must equal its own labels, spaces and all.
            written = text if is_target and not self.is_text_file else words.tidy(text)
            meant[text] = usual.setdefault(words.tidy(text) if is_exact else words.word_key(text), written)
        if odd := [text for text in kept if words.tidy(text) != words.tidy(meant[text])]:
            # A feature's values may be people's names, and the notes go into the report.
            which = f"such as {odd[0]!r} and {meant[odd[0]]!r}" if is_target else "that differ only in case or spacing"
            self.notes.append(f"In column {texts.name!r}, spellings {which} count as one value.")
        return _with_nan(texts.map(meant))

    def _record(self, column: pd.Series, notation: Notation | None) -> None:
        name = str(column.name)
        self.readings[name] = Column(name, _KINDS.get(column.dtype.kind, "number"), notation=notation)

    def _record_categories(self, raw: pd.Series, cleaned: pd.Series, changed: pd.DataFrame) -> None:
        """Record a column unless an encoder would make the same of its raw values, or of what pandas reads for them."""
        column = frames.infer_schema(cleaned.to_frame())[0]
        aliases = tuple(
            (text, column.decode(column.encode(meant))) for text, meant in changed.itertuples(index=False, name=None)
        )
        is_text = all(isinstance(category, str) for category in column.categories)
        has_other_blanks = not all(isinstance(blank, float) for blank in raw[raw.isna()].head(1000))
        is_mixed = pd.api.types.infer_dtype(raw.dropna()) != "string"
        is_misread = self.is_text_file and is_text and any(map(_is_misread_by_pandas, column.categories))
        if aliases or has_other_blanks or is_mixed or is_misread:
            # In a frame, a missing value is never a lost NA.
            has_missing = column.has_missing or not self.is_text_file
            self.readings[column.name] = replace(column, aliases=aliases, has_missing=has_missing)


def with_readings(tree: Tree, readings: Mapping[str, Column]) -> Tree:
    """A tree that was made from the cleaned table, set to take the raw one."""
    columns, stand_ins = list(tree.schema), {}
    for j, column in enumerate(tree.schema):
        if (reading := readings.get(column.name)) is None:
            continue
        aliases = tuple(alias for alias in reading.aliases if alias[1] is None or alias[1] in column.categories)
        columns[j] = replace(column, aliases=aliases, notation=reading.notation)
        if (word := lost_category(reading)) is not None:
            stand_ins[j] = column.encode(word)
    schema = replace(tree.schema, columns=tuple(columns))
    return replace(with_missing_as(tree, stand_ins, keep_pinned=False), schema=schema)


def _is_misread_by_pandas(text: object) -> bool:
    return text in words.PANDAS_MISSING or bool(re.fullmatch(words.PLAIN_NUMBER, str(text)[:100]))


def _with_nan(column: pd.Series) -> pd.Series:
    return column.astype(object).where(column.notna(), np.nan)


def _as_codes(numbers: pd.Series) -> pd.Series:
    return numbers.astype(pd.CategoricalDtype(converters.narrow(numbers.dropna().drop_duplicates().sort_values())))


def _typed_codes(column: pd.Series) -> pd.Series:
    """Codes from a text file as numbers or booleans, where that loses nothing, since other programs read them so."""
    texts = pd.Series(column.dropna().unique(), dtype=object)
    if texts.str.lower().isin(["true", "false"]).all():
        return column.map({text: text.lower() == "true" for text in texts})
    if texts.str.fullmatch(r"-?(0|[1-9][0-9]{0,14})(\.0+)?").all():
        return _as_codes(column.astype(float))
    return column
