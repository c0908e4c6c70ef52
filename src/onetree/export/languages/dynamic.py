"""Categories in Python and JavaScript, where a value of any type may arrive and is read as the tree reads it."""

from onetree.data.schema import UNSEEN, Label, spelling
from onetree.export.program import Input


def has_other_spellings(source: Input) -> bool:
    """Whether a category is a number or a boolean, or could be taken for one."""
    return any(not isinstance(value, str) or _looks_plain(value) for value in source.column.categories)


def _looks_plain(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return text.lower() in ("true", "false")
    return True


def spellings(source: Input, extra: tuple[Label, ...] = ()) -> list[tuple[Label, Label]]:
    """Each value that stands for a category, with that category."""
    column = source.column
    candidates = [*column.categories, *map(spelling, column.categories), *extra]
    unique = {(isinstance(value, bool), value): value for value in candidates}.values()
    return [(value, column.categories[int(code)]) for value in unique if (code := column.encode(value)) != UNSEEN]
