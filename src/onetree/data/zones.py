"""Time zones. One is named "UTC", by a fixed offset such as "+09:00", or as in the IANA database: "Europe/Berlin"."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from onetree.errors import OneTreeError

DAY = 86_400
FIRST, LAST = -62135596800 + 2 * DAY, 253402300799 - 2 * DAY  # within the years 1 to 9999 in every zone
_FIXED = re.compile(r"([+-])([01]\d|2[0-3]):([0-5]\d)")
_IANA = re.compile(r"[A-Z][A-Za-z0-9_+-]{1,30}(/[A-Za-z0-9_+-]{1,30}){0,2}")
_WRITTEN = re.compile(r"(?i)(?::\d\d|t\d{4}(?:\d\d)?)(?:\.\d+)? ?(?:z|utc|gmt|([+-]\d\d)(?::?(\d\d))?(?::\d\d)?)\s*$")


@lru_cache(maxsize=64)
def rules_of(zone: str) -> tzinfo:
    if zone == "UTC":
        return UTC
    if found := _FIXED.fullmatch(zone):
        offset = timedelta(hours=int(found[2]), minutes=int(found[3]))
        return timezone(-offset if found[1] == "-" else offset)
    try:
        return ZoneInfo(zone if _IANA.fullmatch(zone) else "")
    except (KeyError, ValueError, OSError):
        raise OneTreeError(f'There is no time zone {zone[:80]!r}. Name one as "Europe/Berlin" or "+09:00"') from None


def fixed_offset(zone: str) -> float | None:
    """The seconds by which a zone is ahead of UTC, if that has never changed."""
    offset = rules_of(zone).utcoffset(None)
    return None if offset is None else offset.total_seconds()


def is_local(zone: str | None) -> bool:
    return zone not in (None, "UTC")


def zone_of(values: Iterable[Any]) -> str | None:
    """The zone of some dates, or of texts that hold dates. None if they have none, and "UTC" if they have several."""
    zones = {zone_of_one(value) for value in values if _is_date(value)}
    return "UTC" if len(zones) > 1 else next(iter(zones), None)


def zone_of_one(value: Any) -> str | None:
    if not isinstance(value, str):
        rules = getattr(value, "tzinfo", None)
        return None if rules is None else name_of_rules(rules)
    if (found := _WRITTEN.search(value[-40:])) is None:
        return None
    offset = f"{found[1] or '+00'}:{found[2] or '00'}"
    return "UTC" if offset[1:] == "00:00" else offset if _FIXED.fullmatch(offset) else None


def _is_date(value: Any) -> bool:
    """Whether a value in a column of dates is one, and not a mark for a missing one."""
    if isinstance(value, date | np.datetime64):
        return bool(value == value)
    return any(map(str.isdigit, str(value)))


def name_of_rules(rules: tzinfo) -> str:
    """The name of a zone from the standard library, pytz or dateutil."""
    if (offset := rules.utcoffset(None)) is not None:
        return timezone(offset).tzname(None).removeprefix("UTC")[:6] or "UTC"
    name = getattr(rules, "key", None) or getattr(rules, "zone", None) or getattr(rules, "_filename", "")
    if not _IANA.fullmatch(name := name.rpartition("zoneinfo/")[2]):
        raise OneTreeError(
            f'The time zone {rules!r} has no name. Give it one, as with .dt.tz_convert("Europe/Berlin").'
        )
    return name


def offset_at(seconds: float, zone: str | None) -> float:
    """The seconds by which a zone's clocks are ahead of UTC at one moment."""
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=min(max(seconds, FIRST), LAST) // 1)
    return (moment.astimezone(rules_of(zone or "UTC")).utcoffset() or timedelta(0)).total_seconds()


def local_seconds(seconds: np.ndarray, zone: str) -> np.ndarray:
    """Seconds since 1970 in UTC as seconds since 1970 by a zone's clocks."""
    if (offset := fixed_offset(zone)) is not None:
        return seconds + offset
    # The rules are looked up once for each day, and for each moment only on the days when the clocks change.
    days, places = np.unique(np.nan_to_num(seconds) // DAY * DAY, return_inverse=True)
    first, last = (np.array([offset_at(day + end, zone) for day in days.tolist()])[places] for end in (0, DAY))
    changing = first != last
    moments, places = np.unique(np.nan_to_num(seconds[changing]), return_inverse=True)
    first[changing] = np.array([offset_at(moment, zone) for moment in moments.tolist()])[places]
    return seconds + first


def refuse_other_clock(name: str, zone: str | None, values: Iterable[Any]) -> None:
    """For a column whose hour or day is tested. A time with no zone may be local or in UTC, and the parts differ."""
    for value in values:
        own = zone_of_one(value)
        if zone is None and is_local(own):
            raise OneTreeError(
                f"The tree takes the parts of {name!r} from times with no zone, but '{value}' has one. "
                f"Drop it, as with X[{name!r}].dt.tz_localize(None)."
            )
        if own is None and is_local(zone) and _is_date(value):
            raise OneTreeError(
                f"The tree takes the parts of {name!r} in the time zone {zone}, but '{value}' has no zone. "
                f"Write it with its offset from UTC, or give it a zone, as with X[{name!r}].dt.tz_localize({zone!r})."
            )
