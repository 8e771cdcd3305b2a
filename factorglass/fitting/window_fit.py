"""Fit every model of a study on one window: tune, select, measure, prune and refit."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from factorglass.alpha.calibration import calibrate, significant_settings
from factorglass.alpha.date_rule import DateRule
from factorglass.alpha.settings import UNDECORRELATED
from factorglass.arrays import Flags, Floats
from factorglass.fitting.settings import Fitting
from factorglass.fitting.trials import Candidate, Trials
from factorglass.fitting.tuning import tuned_settings
from factorglass.models.model import Model
from factorglass.models.saving import ModelSet
from factorglass.patterns import chosen
from factorglass.selection.pruning import PeriodRecord, harmful


@dataclass(frozen=True)
class SelectionTrial:
    model: str
    setting: float | None
    features: int
    merit: float
    chosen: bool


@dataclass(frozen=True)
class CurvePoint:
    model: str
    k: int
    dropped: int
    refit: Model


@dataclass(frozen=True)
class WindowFit:
    saved: ModelSet
    tuned: dict[str, Candidate] = field(default_factory=dict)
    columns: dict[str, tuple[int, ...]] = field(default_factory=dict)
    """The features that each selected or pruned model kept."""
    selection: list[SelectionTrial] = field(default_factory=list)
    curve: list[CurvePoint] = field(default_factory=list)


class WindowFitter:
    """`previous` is the fit that chains continue; `records` is the period that pruning looks back on."""

    def __init__(
        self,
        trials: Trials,
        fitting: Fitting,
        previous: ModelSet | None = None,
        records: Mapping[str, PeriodRecord] | None = None,
    ) -> None:
        self._trials, self._fitting, self._records = trials, fitting, records or {}
        self._features = trials.data.sample.features
        self._previous = previous or ModelSet(self._features, {})
        self._fit = WindowFit(ModelSet(self._features, {}))

    def fit(self) -> WindowFit:
        saved = self._fit.saved
        for name in self._fitting.models:
            candidate = self._fit.tuned[name] = self._tune(name)
            trained = self._trials.final(candidate)
            self._save(name, candidate, trained.model)
            if name in self._fitting.compared:
                plain = replace(candidate, spec=replace(candidate.spec, decorrelate=None))
                self._save(name + UNDECORRELATED, plain, self._trials.final(plain).model)
            if trained.booster:
                saved.boosters[name] = trained.booster
            if self._trials.splits.folds:
                rises = self._measure(name, candidate)
                self._select(name, candidate)
                if name in self._fitting.prunable:
                    self._prune(name, candidate, rises)
        return self._fit

    def _tune(self, name: str) -> Candidate:
        spec = self._fitting.models[name]
        start = self._fit.tuned[spec.boost_from].spec if spec.boost_from else None
        if spec.decorrelate:
            base = self._fitting.alpha.base if self._fitting.alpha else ()
            spec = replace(spec, against=tuple(chosen(spec.against or base, self._features)))
        read = self._fitting.factors_read(name, self._features)
        candidate = Candidate(
            spec, tuple(map(self._features.index, read)), start, self._previous.boosters.get(name)
        )
        if spec.max_p_value:
            settings = significant_settings(self._trials, candidate, spec.max_p_value)
        else:
            settings = tuned_settings(self._trials, candidate, self._previous.settings.get(name, {}))
        if settings:
            self._fit.saved.settings[name] = settings
        return candidate.with_settings(**settings)

    def _measure(self, name: str, candidate: Candidate) -> Floats:
        pruning = self._fitting.pruning
        rises = self._trials.error_rises(candidate, pruning.repeats)
        self._fit.saved.permutation[name] = rises[:, : pruning.shuffles].mean(axis=1).tolist()
        return rises[:-1]

    def _select(self, name: str, candidate: Candidate) -> None:
        if self._fitting.selectors:
            self._fit.selection.append(
                SelectionTrial(name, None, len(candidate.columns), self._trials.merit(candidate), True)
            )
        for label, selector in self._fitting.selectors.items():
            selected = f"{name}-{label}"
            # The selector sees only rows that precede every validation block, or its merit would flatter it.
            tried = self._trials.selections(selector, candidate, self._trials.splits.folds[0])
            merits = {setting: self._trials.merit(narrowed) for setting, narrowed in tried.items()}
            best = max(merits, key=merits.__getitem__)
            self._fit.selection.extend(
                SelectionTrial(selected, setting, len(tried[setting].columns), merit, setting == best)
                for setting, merit in merits.items()
            )
            winner = tried[best]
            if self._trials.splits.refit:
                winner = self._trials.selections(selector, candidate, None)[best]
            self._keep(selected, winner, self._trials.final(winner).model)

    def _prune(self, name: str, candidate: Candidate, rises: Floats) -> None:
        pruning = self._fitting.pruning

        def refit(k: int) -> tuple[Candidate, Model]:
            pruned = candidate.narrowed(self._survivors(name, candidate, rises, k))
            if pruning.refit_on_validation:
                return pruned, self._trials.on_all_rows(pruned, rounds_of=candidate).model
            return pruned, self._trials.final(pruned).model

        self._keep(f"{name}-pruned", *refit(pruning.shuffles if pruning.method == "post" else pruning.count))
        for k in pruning.curve:
            pruned, model = refit(k)
            self._fit.curve.append(CurvePoint(name, k, len(candidate.columns) - len(pruned.columns), model))

    def _survivors(self, name: str, candidate: Candidate, rises: Floats, k: int) -> Flags:
        pruning = self._fitting.pruning
        if pruning.method == "post":
            dropped = harmful(rises, k)
        elif record := self._records.get(name):
            dropped = record.useless(k) if pruning.method == "useless" else record.worst(k)
        else:
            dropped = np.zeros(len(self._features), dtype=bool)
        own = list(candidate.columns)
        allowed = ~np.isin(self._features, pruning.drop)[own]
        kept = (~dropped | np.isin(self._features, pruning.keep))[own] & allowed
        if not kept.any():
            kept[np.argmax(np.where(allowed, rises[own].mean(axis=1), -np.inf))] = True
        return kept

    def _keep(self, name: str, candidate: Candidate, model: Model) -> None:
        self._save(name, candidate, model)
        self._fit.columns[name] = candidate.columns

    def _save(self, name: str, candidate: Candidate, model: Model) -> None:
        saved = self._fit.saved
        if candidate.spec.alpha_step:
            result = calibrate(self._trials, candidate, model, daily_percent=self._fitting.daily_percent)
            model, saved.findings[name] = result.model, result.findings
            if result.rule != DateRule():
                saved.rules[name] = result.rule
        saved.models[name] = model
