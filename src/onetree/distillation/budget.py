"""How much work a fit gets. All of it is counted, never timed, so that results repeat."""

import math
import time
from dataclasses import dataclass

SEARCHED_LEAVES = 2048  # larger trees are grown whole and pruned
MOST_CELLS = 750_000_000  # of made-up rows: 1.5 GB
ASKING_COST = 8000  # what a row costs a model that can only be asked, in node visits


def synthetic_rows(leaves: int | None, real: int, columns: int, classes: int, cost: float | None) -> int:
    """More rows for more leaves, and fewer for a wide table or a costly teacher. `cost` is its node visits per row."""
    per_row = (ASKING_COST + 400 * classes if cost is None else cost) + 40 * columns + 1000
    if leaves is None or leaves > SEARCHED_LEAVES:
        wanted, work = min(max(4e6, 25 * real), 2500 * real), 2.4e10 * max(1, real / 100_000)
    else:
        wanted = min(8000 * max(leaves, 24) ** 0.9, 1.5e6, 40 * real * max(leaves, 16) ** 0.5)
        work = 5000 * wanted
    return int(max(2000, min(wanted, work / per_row, MOST_CELLS / columns)))


def neighbour_share(real: int, synthetic: int) -> float:
    """Neighbours are near enough to show where new rows fall only in a large table, and only a huge tree gains."""
    return min(0.85, max(0.0, math.log10(real / 50_000))) if synthetic > 3 * real else 0.0


@dataclass
class Clock:
    """Only `time_limit` brings the clock in."""

    started: float
    limit: float | None
    ran_out: bool = False

    def past(self, share: float = 1.0) -> bool:
        late = self.limit is not None and time.monotonic() - self.started > share * self.limit
        self.ran_out |= late
        return late
