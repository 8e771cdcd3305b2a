"""Judge a model on its out-of-fold predictions, and bring its output to the scale of real returns."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from factorglass.alpha.date_rule import DateRule
from factorglass.alpha.decorrelation import decorrelation_rule
from factorglass.arrays import Floats, Ints
from factorglass.evaluation.performance import TRADING_DAYS_A_YEAR
from factorglass.evaluation.significance import mean_test
from factorglass.fitting.trials import Candidate, Trials
from factorglass.kernels.cross_section import row_correlation, unit_gross
from factorglass.models.examples import Examples
from factorglass.models.model import Model
from factorglass.models.settings import ModelSpec

TRADING_DAYS_A_DAY = TRADING_DAYS_A_YEAR / 365.25


@dataclass(frozen=True)
class Forecasts:
    """A model's output on some of a window's rows, beside the target."""

    rows: Ints
    examples: Examples
    output: Floats

    def by_date(self, measure: Callable[[Floats, Floats], float | Floats], truth: Floats) -> Floats:
        """`measure(output, truth)` on each date, both less their mean on that date."""
        pairs = ((self.output[span], truth[span]) for span in self.examples.date_spans())
        return np.array([measure(_centred(output), _centred(real)) for output, real in pairs])

    def slope(self, truth: Floats) -> float:
        """Of `truth` on the output, within dates; 0 for a constant output."""
        variation = self.by_date(np.dot, self.output).sum()
        return float(self.by_date(np.dot, truth).sum() / variation) if variation else 0.0

    def ic(self) -> float:
        return float(np.nan_to_num(self.by_date(row_correlation, self.examples.y)).mean())

    def error(self) -> float:
        return float(np.mean((self.output - self.examples.y) ** 2))

    def p_value(self) -> float:
        """One-sided, of the target's return on weights in proportion to the output; 1 if undefined."""
        returns = self.by_date(lambda output, y: unit_gross(output[None])[0] @ y, self.examples.y)
        test = mean_test(returns, self.examples.overlap())
        tail = test["p_value"] / 2
        return 1.0 if np.isnan(tail) else tail if test["mean"] > 0 else 1 - tail


def _centred(values: Floats) -> Floats:
    values = values - values[0]  # so that a constant becomes exactly 0
    return values - values.mean()


def _forecasts(trials: Trials, spec: ModelSpec, parts: list[tuple[Model, Ints]]) -> Forecasts:
    data, target = trials.data, trials.target(spec.target)
    rule, outputs = decorrelation_rule(spec, data.sample.features), []
    parts = [(model, rows[~np.isnan(target[rows])]) for model, rows in parts]
    for model, own in parts:
        for sample in map(data.sample.take, data.by_date(own) if rule.decorrelate else [own]):
            outputs.append(rule.apply(model, sample).margin(sample))
    rows = np.concatenate([own for _, own in parts])
    return Forecasts(rows, trials.examples(spec, rows), np.concatenate(outputs))


def out_of_fold(trials: Trials, candidate: Candidate) -> Forecasts:
    parts = [(trials.on_fold(candidate, fold).model, fold.valid) for fold in trials.splits.folds]
    return _forecasts(trials, candidate.spec, parts)


def significant_settings(trials: Trials, candidate: Candidate, max_p_value: float) -> dict[str, float]:
    """The grid's lowest error with a significant long-short return, or without if no point has one."""

    def standing(settings: dict[str, float]) -> tuple[bool, float]:
        forecasts = out_of_fold(trials, candidate.with_settings(**settings))
        return forecasts.p_value() > max_p_value, forecasts.error()

    return min(candidate.spec.grid_points, key=standing)


@dataclass(frozen=True)
class Calibrated:
    model: Model
    rule: DateRule
    findings: dict[str, float]


def calibrate(trials: Trials, candidate: Candidate, model: Model, *, daily_percent: bool) -> Calibrated:
    """Shrink `model`, scale it to a daily return, and note the mean and spread that each date must match.

    `daily_percent` says that the labels are already mean daily returns in percent.
    """
    spec = candidate.spec
    training = _forecasts(trials, spec, [(model, trials.seen)])
    findings, judged, scale, shift = {"training_ic": training.ic()}, training, 1.0, 0.0
    if trials.splits.folds:
        validation = out_of_fold(trials, candidate)
        findings |= {"validation_ic": validation.ic(), "p_value": validation.p_value()}
        if spec.max_p_value:
            findings["significant"] = float(findings["p_value"] <= spec.max_p_value)
        if spec.shrink:
            judged = validation
    slope, mean = judged.slope(judged.examples.y), float(training.output.mean())
    if spec.shrink:
        scale = findings["shrinkage"] = min(max(slope, 0.0), 1.0)
        shift = (1 - scale) * mean
    if spec.expected_return:
        # Per unit of a score whose slope is 1, or this regression would undo the shrinkage's cap.
        unit = slope if spec.shrink else 1.0
        daily = judged.slope(_daily_percent(trials, judged.rows, daily_percent))
        findings["daily_return_slope"] = max(daily / unit, 0.0) if unit > 0 else 0.0
        scale *= findings["daily_return_slope"]
        shift = -scale * mean
    rule = decorrelation_rule(spec, trials.data.sample.features)
    if spec.match:
        spread = scale * float(training.by_date(lambda output, _: output.std(), training.output).mean())
        rule = replace(rule, mean=scale * mean + shift, spread=spread if spec.match == "spread" else None)
    return Calibrated(model.scaled(scale, shift), rule, findings)


def _daily_percent(trials: Trials, rows: Ints, already: bool) -> Floats:
    data = trials.data
    if already:
        return data.label[rows]
    return 100 * data.label[rows] / ((data.label_ends - data.days)[rows].astype(float) * TRADING_DAYS_A_DAY)
