"""Run the benchmarks and write a Markdown file for each."""

import argparse
import os
import platform
import time
from importlib import import_module
from pathlib import Path

PARTS = (
    "fidelity",
    "default_tree",
    "effort",
    "peers",
    "linear",
    "derived",
    "greedy",
    "covertype",
    "scaling",
    "decisions",
    "deferring",
    "fallback",
    "honesty",
    "stability",
    "start_up",
    "interfaces",
    "exports",
    "study",
    "exact",
    "large",
)


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with datasets.json and its tables")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--quick", action="store_true", help="fewer and smaller cases, for tuning")
    parser.add_argument("--out", type=Path, default=Path("benchmarks/results"))
    arguments = parser.parse_args()
    if not (arguments.data / "datasets.json").exists():
        parser.error(f"{arguments.data} has no datasets.json")
    arguments.out.mkdir(parents=True, exist_ok=True)
    print(f"Python {platform.python_version()} on {os.cpu_count()} {platform.machine()} cores\n")
    for part in arguments.only:
        start = time.perf_counter()
        text = import_module(f"benchmarks.{part}").run(arguments.data, arguments.out, arguments.quick)
        (arguments.out / f"{part}.md").write_text(text + "\n", encoding="utf-8")
        print(f"{text}\n\n({part} took {time.perf_counter() - start:.0f} s)\n", flush=True)


if __name__ == "__main__":
    main()
