"""Train and validate candidate models on one window's rows, each candidate at most once."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from factorglass.arrays import Flags, Floats, Ints
from factorglass.errors import InputError
from factorglass.explain.permutation import error_rises
from factorglass.fitting.dataset import Dataset
from factorglass.kernels.cross_section import average_ranks, row_rank_correlation
from factorglass.models.examples import Examples, Trained
from factorglass.models.linear import Regression
from factorglass.models.model import Model, predict
from factorglass.models.settings import ModelSpec, Target
from factorglass.models.train import train
from factorglass.models.training import Device, Training
from factorglass.selection.settings import Selector
from factorglass.windows.splits import Fold, Splits

DAYS_PER_MONTH = 365.25 / 12


@dataclass(frozen=True)
class Hardware:
    threads: int = 1
    device: Device = "cpu"


@dataclass(frozen=True)
class Candidate:
    """A model yet to be trained."""

    spec: ModelSpec
    columns: tuple[int, ...]
    start: ModelSpec | None = None
    """The linear model that it boosts from, which gets the same rows and columns."""
    booster: bytes | None = None

    def with_settings(self, **settings: float) -> Candidate:
        return replace(self, spec=replace(self.spec, **settings))  # type: ignore[arg-type]

    def narrowed(self, kept: Flags) -> Candidate:
        """`kept` runs over the candidate's own columns."""
        return replace(self, columns=tuple(np.array(self.columns)[kept].tolist()))


class Trials:
    """Test rows are out of reach here: no target is even made from their labels."""

    def __init__(self, data: Dataset, splits: Splits, seed: int, hardware: Hardware) -> None:
        self.data, self.splits, self.seed, self.hardware = data, splits, seed, hardware
        self.seen: Ints = np.setdiff1d(np.flatnonzero(~np.isnan(data.label)), splits.test, assume_unique=True)
        self._targets: dict[Target, Floats] = {}
        self._trained: dict[tuple[object, ...], Trained] = {}
        self._regressions: dict[tuple[object, ...], Regression] = {}
        self._masks: dict[tuple[object, ...], list[tuple[float, Flags]]] = {}
        self._binned: dict[Fold, tuple[str, dict[int | None, Any]]] = {}

    def target(self, kind: Target) -> Floats:
        if kind not in self._targets:
            self._targets[kind] = self.data.target(kind, self.seen)
        return self._targets[kind]

    def _with_target(self, spec: ModelSpec, rows: Ints) -> Ints:
        rows = rows[~np.isnan(self.target(spec.target)[rows])]
        if not len(rows):
            raise InputError(
                f"No row has a `{spec.target}` target: too few stocks, or their labels are all equal."
            )
        return rows

    def examples(self, spec: ModelSpec, rows: Ints, weights: Floats | None = None) -> Examples:
        data, y = self.data, self.target(spec.target)[rows]
        return Examples(data.sample.take(rows), y, weights, data.days[rows], data.label_ends[rows])

    def training_examples(self, spec: ModelSpec, rows: Ints, max_rows: int | None = None) -> Examples:
        """Those of `rows` that the model learns from, with their weights."""
        rows = self._with_target(spec, rows)
        if spec.train_months:
            months = self.data.days[rows].astype("datetime64[M]").astype(int)
            rows = rows[months > months[-1] - spec.train_months]
        if (most := min(filter(None, (max_rows, spec.max_rows, len(rows))))) < len(rows):
            rows = np.sort(np.random.default_rng(self.seed).choice(rows, most, replace=False))
        return self.examples(spec, rows, self._weights(spec, rows))

    def _weights(self, spec: ModelSpec, rows: Ints) -> Floats | None:
        if not spec.half_life_months and not spec.weight_by:
            return None
        sample, weights = self.data.sample, np.ones(len(rows))
        if spec.half_life_months:
            age = (self.data.days[rows[-1]] - self.data.days[rows]).astype(int) / DAYS_PER_MONTH
            weights *= 0.5 ** (age / spec.half_life_months)
        for name, slope in spec.weight_by.items():
            if name in sample.features:  # a built-in factor is left out where its inputs are absent
                weights *= np.exp(
                    slope * np.nan_to_num(sample.X[rows, sample.features.index(name)]).clip(-3, 3)
                )
        return weights / weights.mean()

    def validation_examples(self, spec: ModelSpec, fold: Fold) -> Examples:
        return self.examples(spec, self._with_target(spec, fold.valid))

    def _learned_from(self, spec: ModelSpec, fold: Fold | None) -> Examples:
        if fold is None:
            return self.training_examples(spec, self.seen)
        return self.training_examples(spec, fold.train, fold.max_rows)

    def selections(
        self, selector: Selector, candidate: Candidate, fold: Fold | None
    ) -> dict[float, Candidate]:
        """The candidate behind each of the selector's settings, judged on the fold's training rows or on all.

        Models that learn from the same rows share one run of the selector.
        """
        # Imported here because scikit-learn's selectors are slow to load, and most studies have none.
        from factorglass.selection.selectors import candidates

        spec = candidate.spec
        key = (selector, spec.target, spec.train_months, spec.max_rows, candidate.columns, fold)
        if key not in self._masks:
            examples = self._learned_from(spec, fold)
            X = examples.sample.X[:, candidate.columns]
            self._masks[key] = candidates(selector, X, examples.y, classes=spec.classifies, seed=self.seed)
        return {setting: candidate.narrowed(mask) for setting, mask in self._masks[key]}

    def _shared_bins(self, candidate: Candidate, fold: Fold | None) -> dict[int | None, Any] | None:
        """A grid's points learn from the same rows, which are binned once. A fold keeps only the newest."""
        spec = candidate.spec
        if fold is None or not spec.grid or spec.decorrelate:
            return None
        key = repr(candidate.with_settings(**spec.grid_points[0]))
        if fold not in self._binned or self._binned[fold][0] != key:
            self._binned[fold] = key, {}
        return self._binned[fold][1]

    def regression(self, candidate: Candidate, fold: Fold | None) -> Regression:
        """A linear candidate's rows, condensed. Refits on other columns, and most of a grid, share them."""
        spec, width = candidate.spec, len(self.data.sample.features)
        columns = tuple(range(width)) if 2 * len(candidate.columns) > width else candidate.columns
        key = (repr(replace(spec, alpha=1, sector_alpha=None)), spec.sector_penalty * bool(spec.sectors))
        if (key, columns, fold) not in self._regressions:
            made = Regression(self._learned_from(spec, fold), np.array(columns, np.int64), spec)
            self._regressions[key, columns, fold] = made
        return self._regressions[key, columns, fold]

    def _train(self, candidate: Candidate, fold: Fold | None) -> Trained:
        key = (repr(candidate.spec), repr(candidate.start), candidate.columns, fold)
        if key not in self._trained:
            self._trained[key] = self._train_anew(candidate, fold)
        return self._trained[key]

    def _train_anew(self, candidate: Candidate, fold: Fold | None) -> Trained:
        spec, columns = candidate.spec, np.array(candidate.columns, np.int64)
        if spec.kind == "linear" and not (spec.classifies or spec.decorrelate):
            return Trained(self.regression(candidate, fold).fit(columns, spec.alpha))
        start = None
        if candidate.start:
            start = self._train(Candidate(candidate.start, candidate.columns), fold).model
        valid = self.validation_examples(spec, fold) if fold and spec.early_stopping_rounds else None
        how = Training(
            spec,
            self.seed,
            self.hardware.threads,
            self.hardware.device,
            booster=candidate.booster,
            binned=self._shared_bins(candidate, fold),
        )
        return train(self._learned_from(spec, fold), valid, columns, how, start)

    def on_fold(self, candidate: Candidate, fold: Fold) -> Trained:
        return self._train(candidate, fold)

    def on_all_rows(self, candidate: Candidate, rounds_of: Candidate | None = None) -> Trained:
        """Trained on every row but the test rows, for as many rounds as early stopping kept at most."""
        if candidate.spec.early_stopping_rounds:
            rounds = max(self.on_fold(rounds_of or candidate, fold).rounds for fold in self.splits.folds)
            candidate = candidate.with_settings(n_estimators=max(rounds, 1))
        return self._train(candidate, None)

    def final(self, candidate: Candidate) -> Trained:
        """The model that gets published."""
        if self.splits.refit:
            return self.on_all_rows(candidate)
        return self.on_fold(candidate, self.splits.folds[0])

    def merit(self, candidate: Candidate) -> float:
        """The model's metric on the validation rows, as the mean over folds; higher is better."""
        spec = candidate.spec
        metric = spec.metric or ("auc" if spec.classifies else "mse")
        merits = []
        for fold in self.splits.folds:
            model, output = self.on_fold(candidate, fold).model, np.full(len(self.data.label), np.nan)
            output[fold.valid] = predict(model, self.data.sample.take(fold.valid))
            if metric == "mse":
                merits.append(-np.nanmean((output - self.target(spec.target))[fold.valid] ** 2))
            else:
                measure, truth = (
                    (_auc, self.target("class")) if metric == "auc" else (_rank_ic, self.data.label)
                )
                merits.append(np.mean([measure(output[r], truth[r]) for r in self.data.by_date(fold.valid)]))
        return float(np.mean(merits))

    def error_rises(self, candidate: Candidate, repeats: int) -> Floats:
        """(features + 1, repeats): the rise in the newest fold's validation MSE when each feature is
        shuffled, and last when the stocks' sectors are."""
        fold = self.splits.folds[-1]
        model, valid = self.on_fold(candidate, fold).model, self.validation_examples(candidate.spec, fold)
        rises = error_rises(
            model.predictor,
            model.matrix(valid.sample),
            valid.y,
            n_repeats=repeats,
            random_state=self.seed,
            offset=model.effects.of(valid.sample),
            columns=range(len(valid.sample.features)),
        )
        return np.vstack([rises, self._sector_rises(model, valid, repeats)])

    def _sector_rises(self, model: Model, valid: Examples, repeats: int) -> Floats:
        if not model.dummies and not model.effects.names:
            return np.zeros(repeats)
        sample, shuffler = valid.sample, np.random.default_rng(self.seed)
        orders = [shuffler.permutation(len(sample)) for _ in range(repeats)]
        shuffled = [replace(sample, sectors=sample.sectors[order]) for order in orders]
        before, *after = (np.mean((predict(model, one) - valid.y) ** 2) for one in (sample, *shuffled))
        return np.array(after) - before


def _auc(output: Floats, classes: Floats) -> float:
    """Mann and Whitney's statistic; a date with one class tells nothing, and counts as chance."""
    known = ~np.isnan(classes)
    positive = classes[known] == 1
    positives, negatives = int(positive.sum()), int((~positive).sum())
    if not positives or not negatives:
        return 0.5
    return float(average_ranks(output[known])[positive].mean() - (positives + 1) / 2) / negatives


def _rank_ic(output: Floats, label: Floats) -> float:
    return float(np.nan_to_num(row_rank_correlation(output[None], label[None])[0]))
