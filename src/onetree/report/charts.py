"""Line charts in percentages of their frame, so that they fit any screen while their text keeps its size."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from onetree.export.pictures.lettering import number


def round_step(least: float) -> float:
    """The smallest of 1, 2 or 5 times a power of ten that is at least this."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least * (1 - 1e-9))


def tick_text(value: float) -> str:
    for size, letter in (1e9, "B"), (1e6, "M"), (1e3, "k"):
        if max(size, 1e4) <= abs(value) < 1e12:
            return f"{value / size:g}{letter}"
    return number(value, 6)


def share_text(value: float) -> str:
    return f"{value * 100:g}%"


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]
    log: bool = False

    def place(self, value: float) -> float:
        low, high, value = map(math.log if self.log else float, (self.low, self.high, value))
        return round(100 * (value - low) / (high - low), 2)


def linear(title: str, values: Sequence[float], show: Callable[[float], str] = tick_text) -> Axis:
    low, high = float(min(values)), float(max(values))
    step = round_step((high - low) / 5 if high - low > 1e-9 * abs(high) else abs(high) / 50 or 1)
    last = math.ceil(high / step - 1e-9)
    ticks = [k * step for k in range(min(last - 1, math.floor(low / step + 1e-9)), last + 1)]
    return Axis(title, ticks[0], ticks[-1], [(tick, show(tick)) for tick in ticks])


def logarithmic(title: str, most: int) -> Axis:
    """From 1 up."""
    base = 2 if most <= 64 else 4 if most <= 1024 else 10
    ticks = [base**power for power in range(int(math.log(max(2, most), base) + 1e-9) + 1)]
    return Axis(title, 1, max(2, most), [(tick, tick_text(tick)) for tick in ticks], log=True)


@dataclass(frozen=True)
class Series:
    name: str
    x: Sequence[float]
    y: Sequence[float]
    colour: str
    dashed: bool = False
    spread: Sequence[float] = ()  # drawn as a band either side of the line

    @property
    def points(self) -> list[tuple[float, float]]:
        return list(zip(self.x, self.y, strict=True))

    @property
    def band(self) -> list[tuple[float, float]]:
        if not len(self.spread):
            return []
        above, below = np.add(self.y, self.spread), np.subtract(self.y, self.spread)
        return [*zip(self.x, above, strict=True), *reversed(list(zip(self.x, below, strict=True)))]


@dataclass(frozen=True)
class Chart:
    kind: ClassVar = "chart"
    wide: ClassVar = False
    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    note: str = ""
    diagonal: bool = False

    def points(self, pairs: Sequence[tuple[float, float]]) -> str:
        return " ".join(f"{self.x.place(x)},{100 - self.y.place(y):.2f}" for x, y in pairs)


def against(title: str, x: str, y: str, series: Sequence[Series], note: str, peers: Sequence[Series] = ()) -> Chart:
    """Both axes on one scale, which holds `peers` too, with the diagonal on which they would be equal."""
    values = [value for line in (*series, *peers) for value in (*line.x, *line.y, *(end for _, end in line.band))]
    return Chart(title, linear(x, values), linear(y, values), series, note, diagonal=True)
