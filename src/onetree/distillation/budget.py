"""How much work a fit gets. All of it is counted, never timed, so that results repeat."""

import time
from dataclasses import dataclass

B = dict(
    base=8000,
    power=0.9,
    most=1_500_000,
    full=4e6,
    visits=6e9,
    rounds=3,
    stages=3,
    pop=6,
    first=0.08,
    expo=0.7,
    floor=0.25,
    real=1.0,
    pilot=100,
    price=0.5,
    fit=0.5,
    steps=3,
    pleaves=2,
    top=3.0,
)
SEARCHED_LEAVES = 2048  # larger trees are grown whole and pruned
ASKING_COST = 6000  # what a row costs a model that can only be asked, in node visits


def synthetic_rows(leaves: int | None, real: int, columns: int, classes: int, cost: float | None) -> int:
    """More rows for more leaves, and fewer for a wide table or a costly teacher."""
    per_row = (ASKING_COST + 100 * classes if cost is None else cost) + 40 * columns + 1000
    if leaves is None or leaves > SEARCHED_LEAVES:
        wanted, work = min(max(B["full"], 20 * real), 2000 * real), B["visits"] * 4 * max(1, real / 100_000)
    else:
        wanted = min(B["base"] * max(leaves, 16) ** B["power"], B["most"], 40 * real * max(leaves, 16) ** 0.5)
        work = wanted * 5000 * max(1, real / 1e9)
    return int(max(2000, min(wanted, work / per_row, 6e8 / columns)))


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
