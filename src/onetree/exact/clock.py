"""The time limit, which is the only way that the clock enters a result."""

import math
import time
from typing import Any

from onetree.errors import check_number


class Clock:
    def __init__(self, time_limit: float | None) -> None:
        check_time_limit(time_limit)
        self.limit = math.inf if time_limit is None else float(time_limit)
        self._end = time.monotonic() + self.limit

    def half(self) -> "Clock":
        """A clock that is up when half of the time that is left has gone."""
        return Clock(max(1e-9, (self._end - time.monotonic()) / 2))

    @property
    def is_up(self) -> bool:
        return time.monotonic() >= self._end


def check_time_limit(time_limit: Any) -> None:
    if time_limit is not None:
        check_number("time_limit", time_limit, "of seconds above 0", lambda x: x > 0)
