"""How long the commands take to start, and the kernels to compile."""

import tempfile
from pathlib import Path

from benchmarks.common import command, markdown


def start_up(folder):
    def least(line, **variables):
        return min(command(folder, line, **variables) for _ in range(3))

    unit = least(["-c", "import sklearn.ensemble"])
    cache = {"NUMBA_CACHE_DIR": str(folder / "cache")}
    first, second = command(folder, "demo --out demo", **cache), least("demo --out demo --force", **cache)
    seconds = {
        "`--help`": least("--help"),
        "`show`": least("show demo"),
        "`export`": least("export demo --to python"),
        "A second `demo`": second,
        "Compiling for the demo": first - second,
    }
    lines = [[name, f"{own / unit:.2f}x"] for name, own in seconds.items()]
    return markdown([f"Time over that of `import sklearn.ensemble` ({unit:.2f} s)", "Measured"], lines)


def run(data, out, quick):
    with tempfile.TemporaryDirectory() as name:
        return start_up(Path(name))
