"""The user's names as identifiers that are legal and distinct, and the user's text as string literals."""

import re
import unicodedata
from collections.abc import Callable, Iterable

from onetree.errors import OneTreeError

LONGEST = 40  # C99 tells identifiers apart by their first 63 characters
ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}


def snake(name: object, fallback: str = "column") -> str:
    """Lower-case ASCII words, starting with a letter."""
    text = "".join(c for c in unicodedata.normalize("NFKD", str(name)) if not unicodedata.combining(c))
    words = re.findall("[a-z0-9]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", text).lower())
    if not words or words[0][0].isdigit():
        words.insert(0, fallback)
    return "_".join(words)[:LONGEST].strip("_")


def pascal(name: object) -> str:
    return "".join(word.capitalize() for word in snake(name).split("_"))


def camel(name: object) -> str:
    text = pascal(name)
    return text[0].lower() + text[1:]


def distinct(names: Iterable[str], taken: Iterable[str] = (), fold: Callable[[str], object] = str) -> list[str]:
    """The names, numbered where they would repeat or be one of `taken`."""
    seen, counts, result = set(map(fold, taken)), dict[str, int](), []
    for name in names:
        candidate = name
        while fold(candidate) in seen:
            counts[name] = counts.get(name, 1) + 1
            candidate = f"{name}_{counts[name]}"
        seen.add(fold(candidate))
        result.append(candidate)
    return result


def check_identifier(option: str, name: str, taken: Iterable[str]) -> None:
    if not isinstance(name, str) or not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name):
        raise OneTreeError(f"{option} must be ASCII letters, digits and _, starting with a letter, not {name!r}.")
    if name in taken:
        raise OneTreeError(f"{option} cannot be {name!r}, which already has a meaning in the exported code.")


def quoted(text: str, escape: Callable[[str], str], ascii_only: bool = False) -> str:
    """A literal in double quotes on one line, so it is safe in a line comment too. `escape` spells odd characters."""

    def spell(c: str) -> str:
        return ESCAPES.get(c) or (c if c.isprintable() and (c.isascii() or not ascii_only) else escape(c))

    return '"' + "".join(map(spell, text)) + '"'
