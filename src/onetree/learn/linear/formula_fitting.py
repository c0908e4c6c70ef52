"""The finished formulas of a tree whose tests are fixed: in the user's units, short, and clipped."""

import math
from dataclasses import replace

import numpy as np

from onetree.learn.linear.candidates import Candidate, NodeSample, Regression, finite
from onetree.settings import SETTINGS
from onetree.tree.formulas import Formula, Term

FLOAT32_ERROR = 5e-7


def sample_of(data: Regression, rows: np.ndarray) -> np.ndarray:
    """Evenly spaced rows, enough to fit a formula. A wide table gets fewer."""
    settings = SETTINGS.linear
    wanted = max(
        settings.fitting_rows // 8, min(settings.fitting_rows, settings.fitting_cells // (len(data.columns) + 1))
    )
    return rows[:: 1 + len(rows) // wanted]


def fit_formula(data: Regression, rows: np.ndarray, most_terms: int) -> tuple[Formula | None, float]:
    """The formula for these rows and its weighted squared error. It is None where no term pays."""
    settings = SETTINGS.linear
    target, weights = data.target[rows], data.weights[rows]
    weight = float(weights.sum())
    variance = float(np.sum(weights * (target - np.sum(weights * target) / weight) ** 2)) / weight
    best, least = None, variance * weight
    if len(rows) <= settings.rows_per_term or not most_terms or not variance or target.min() == target.max():
        return best, least
    for trim in (False, True):
        sample = NodeSample(data, sample_of(data, rows), trim)
        if trim and not sample.trimmed:
            break
        chosen = sample.choose(most_terms, settings.exact * variance)
        terms = [_bounded(data, rows, sample, candidate) for candidate in chosen]
        formula = _short_formula(data, rows, sample, terms, settings.exact * variance)
        if formula is not None:
            inputs = {term.feature: data.columns[term.feature][rows] for term in formula.terms}
            error = float(np.sum(weights * (formula(inputs, np.arange(len(rows))) - target) ** 2))
            if error < least * (1 - settings.least_term_gain):
                best, least = formula, error
    return best, least


def _bounded(data: Regression, rows: np.ndarray, sample: NodeSample, candidate: Candidate) -> Term:
    """A term with no coefficient yet. A number has the range of all the rows, rounded outwards, and their mean."""
    if candidate.code is not None:
        share = float(sample.mean(sample.values(candidate)))
        margin = SETTINGS.linear.range_margin * min(share, 1 - share)
        return Term(candidate.feature, 0.0, code=candidate.code, mean=shortest(share, share - margin, share + margin))
    values = finite(np.asarray(data.columns[candidate.feature][rows], float))
    low, high = sample.trimmed.get(candidate.feature, (values.min(), values.max()))
    margin = SETTINGS.linear.range_margin * (high - low)
    low, high = shortest(low, low - margin, low), shortest(high, high, high + margin)
    inputs = sample.values(candidate)
    mean = float(sample.mean(inputs).clip(low, high))
    margin = SETTINGS.linear.mean_margin * math.sqrt(sample.mean((inputs - mean) ** 2))
    mean = shortest(mean, max(low, mean - margin), min(high, mean + margin))
    return Term(candidate.feature, 0.0, low, high, fill=mean, mean=mean)


def _short_formula(
    data: Regression, rows: np.ndarray, sample: NodeSample, terms: list[Term], exact: float
) -> Formula | None:
    """Round one coefficient at a time, the strongest first, and refit the others and the constant to make up for it."""
    if not terms:
        return None
    settings, some = SETTINGS.linear, sample_of(data, rows)
    raw = [np.asarray(data.columns[term.feature][some], float) for term in terms]
    terms = _with_fitted_fills(sample, terms, raw, exact)
    inputs = np.array([term.input(values) for term, values in zip(terms, raw, strict=True)])
    coefficients, residuals = sample.least_squares(inputs, sample.target)
    noise = math.sqrt(sample.mean(residuals**2) + exact)
    slack = settings.rounding_slack * noise  # the most that one rounding may move the answers, as a root mean square
    order = np.argsort(-np.abs(coefficients) * inputs.std(axis=1), kind="stable")
    inputs, rest, kept = inputs[order], sample.target, []
    for done, at in enumerate(order):
        coefficient = float(sample.least_squares(inputs[done:], rest)[0][0])
        unexplained = sample.least_squares(inputs[done + 1 :], inputs[done])[1]
        reach = slack / max(math.sqrt(sample.mean(unexplained**2)), 1e-300)
        if coefficient := shortest(coefficient, coefficient - reach, coefficient + reach):
            kept.append(replace(terms[at], coefficient=coefficient))
            rest = rest - coefficient * inputs[done]
    constant = float(sample.mean(rest))
    low, high = _result_range(data.target[rows], sample, sample.target - rest + constant)
    # Rounding inwards keeps every answer among the values that the node saw.
    margin = min(2 * slack, settings.range_margin * (high - low))
    blur = min(margin, FLOAT32_ERROR * max(abs(low), abs(high)))  # the learner keeps 107,000 as 106,999.99
    low, high = shortest(low, low - blur, low + margin), shortest(high, high - margin, high + blur)
    return Formula(shortest(constant, constant - slack, constant + slack), tuple(kept), low, high) if kept else None


def _result_range(seen: np.ndarray, sample: NodeSample, answers: np.ndarray) -> tuple[float, float]:
    """The range of the values seen, less a tail where the formula overshoots, as past a floor of zero."""
    shares = np.linspace(0, SETTINGS.linear.result_tail_share, 6)

    def best(ends: np.ndarray, clip: np.ufunc) -> float:
        errors = sample.mean((clip(answers, ends[:, None]) - sample.target) ** 2)
        return float(ends[np.argmax(errors <= errors.min() * (1 + 1e-4))])  # the widest of those that are as good

    lows, highs = np.quantile(sample.target, [shares, 1 - shares], method="nearest")
    lows[0], highs[0] = seen.min(), seen.max()
    return best(lows, np.maximum), best(highs, np.minimum)


def _with_fitted_fills(sample: NodeSample, terms: list[Term], raw: list[np.ndarray], exact: float) -> list[Term]:
    """Where enough rows lack a number, it stands for the value in its range that suits those rows best."""
    settings, terms = SETTINGS.linear, list(terms)
    lacking = [np.isnan(values) & (term.code is None) for term, values in zip(terms, raw, strict=True)]
    fitted = [at for at, missing in enumerate(lacking) if missing.sum() >= settings.rows_per_term]
    if not fitted:
        return terms
    # An indicator of "missing" takes up what the fill gets wrong, so its coefficient says how far to move the fill.
    inputs = [term.input(values) for term, values in zip(terms, raw, strict=True)] + [lacking[at] for at in fitted]
    coefficients, residuals = sample.least_squares(np.array(inputs), sample.target)
    slack = settings.rounding_slack * math.sqrt(sample.mean(residuals**2) + exact)
    for at, shift in zip(fitted, coefficients[len(terms) :], strict=True):
        if slope := coefficients[at]:
            term = terms[at]
            fill, reach = float(np.clip(term.fill + shift / slope, term.low, term.high)), slack / abs(slope)
            terms[at] = replace(term, fill=shortest(fill, max(term.low, fill - reach), min(term.high, fill + reach)))
    return terms


def short_constant(value: float, squared_error: float) -> float:
    """The value of a leaf with no terms, as short as a formula's constant would be."""
    slack = SETTINGS.linear.rounding_slack * math.sqrt(squared_error)
    return shortest(value, value - slack, value + slack) if slack else value


def shortest(value: float, low: float, high: float) -> float:
    """The number from `low` to `high` with the fewest digits, and among those the nearest to `value`."""
    if low <= 0 <= high:
        return 0.0
    magnitude = math.floor(math.log10(max(abs(low), abs(high))))
    for places in range(-magnitude, 16 - magnitude):
        near = round(float(value), places)
        for short in (near, round(near - 10.0**-places, places), round(near + 10.0**-places, places)):
            if low <= short <= high:
                return short
    return float(value)
