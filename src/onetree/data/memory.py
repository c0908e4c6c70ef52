"""How much memory this process may use."""

import math
import os
from contextlib import suppress
from pathlib import Path

CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def limit() -> float:
    """In bytes: the least of the machine's, the container's and the process's own. Infinite where none is known."""
    limits = [math.inf]
    with suppress(AttributeError, ValueError, ImportError):  # Windows has neither
        import resource

        limits += os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), resource.getrlimit(resource.RLIMIT_AS)[0]
    for path in CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # absent, or "max"
            limits.append(int(Path(path).read_text()))
    return min(size for size in limits if size > 0)
