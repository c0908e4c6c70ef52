"""The section on how a study chose its model."""

from collections.abc import Mapping, Sequence
from typing import Any

from onetree.export.pictures.lettering import name, number
from onetree.report.blocks import MODEL, NOTHING, TREE, Cell, Heat, Section, Table, count, figure
from onetree.report.charts import Chart, Series, linear
from onetree.report.study_summary import LearningCurve, StudySummary, Trial

MOST_TRIALS = 200


def study_section(study: StudySummary) -> Section:
    blocks: list[Any] = []
    if study.comparison:
        metrics = list(dict.fromkeys(metric for scores in study.comparison.values() for metric in scores))
        rows = [[Cell(who), *(_score(scores.get(m)) for m in metrics)] for who, scores in study.comparison.items()]
        note = "On rows that played no part in training or choosing any of them."
        blocks.append(Table("Did distilling help?", ("", *metrics), rows, note, wide=True))
    way = f"Scores are cross-validated {study.metric}; {'higher' if study.higher_is_better else 'lower'} is better."
    if study.leaderboard:
        blocks.append(_trials("Leaderboard", study.leaderboard, way, marked=0))
    blocks += [_curve(curve, study) for curve in study.curves]
    rest = []
    for family in dict.fromkeys(trial.family for trial in study.grid):
        trials = [trial for trial in study.grid if trial.family == family]
        heat = _heat(family, trials, study)
        blocks += [heat] if heat else []
        rest += [] if heat else trials
    if rest:
        rest.sort(key=lambda trial: (-(trial.rows or 0), -trial.score if study.higher_is_better else trial.score))
        more = f" The first {MOST_TRIALS} of {len(rest):,} are listed." * (len(rest) > MOST_TRIALS)
        blocks.append(_trials("Settings tried", rest[:MOST_TRIALS], way + more))
    if study.notes:
        blocks.append(Table("What was done", (), [[Cell(note)] for note in study.notes], wide=True))
    return Section("study", "How the model was chosen", [f"The target is {name(study.target)}."], blocks)


def _show(score: float) -> str:
    return f"{score:.4f}" if abs(score) <= 1 else number(score)


def _score(score: float | None, aside: str = "") -> Cell:
    return figure(score if score == score else None, _show, aside=aside)


def _settings(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{key} = {value}" for key, value in settings.items()) or NOTHING


def _trials(title: str, trials: Sequence[Trial], note: str, marked: int | None = None) -> Table:
    has_rows, has_validation = len({t.rows for t in trials}) > 1, any(t.validation is not None for t in trials)
    rows = [
        [Cell(t.family), Cell(_settings(t.settings))]
        + [_score(t.score, "" if t.spread is None else f"± {number(t.spread, 2)}")]
        + [count(t.rows)] * has_rows
        + [_score(t.validation)] * has_validation
        for t in trials
    ]
    header = ["Model", "Settings", "Score", *["Rows used"] * has_rows, *["On validation rows"] * has_validation]
    return Table(title, header, rows, note, wide=True, marked=marked)


def _heat(family: str, trials: list[Trial], study: StudySummary) -> Heat | None:
    """A family's scores as a grid, where just two settings vary and every trial had the same rows."""
    levels = {key: list(dict.fromkeys(str(t.settings.get(key)) for t in trials)) for key in trials[0].settings}
    varied = [key for key, values in levels.items() if len(values) > 1]
    if len(varied) != 2 or len({t.rows for t in trials}) > 1:
        return None
    down, across = varied
    scores = {(str(t.settings.get(down)), str(t.settings.get(across))): t.score for t in trials if t.score == t.score}
    if len(scores) < len(trials):
        return None
    for key in varied:
        levels[key].sort(key=lambda text: float(text) if text.replace(".", "", 1).isdecimal() else float("inf"))
    worst, best = sorted((min(scores.values()), max(scores.values())), reverse=not study.higher_is_better)
    shaded = {pair: (_show(score), (score - worst) / (best - worst or 1)) for pair, score in scores.items()}
    cells = [[shaded.get((a, b), ("", 0.0)) for b in levels[across]] for a in levels[down]]
    note = f"Cross-validated {study.metric}. Darker is better."
    return Heat(f"Grid: {family}", down, across, levels[down], levels[across], cells, note)


def _curve(curve: LearningCurve, study: StudySummary) -> Chart:
    lines = []
    for title, scores, colour in ("Training rows", curve.training, MODEL), ("Validation rows", curve.validation, TREE):
        points = [(rows, score) for rows, score in zip(curve.rows, scores, strict=True) if score == score]
        lines.append(Series(title, [p[0] for p in points], [p[1] for p in points], colour, dashed=colour == MODEL))
    scores = [score for line in lines for score in line.y] or [0.0]
    note = "A wide gap means overfitting. A validation line that is still improving means that more rows would help."
    x, y = linear("Training rows", [0, *curve.rows]), linear(study.metric, scores)
    return Chart(f"Learning curve: {curve.name}", x, y, lines, note)
