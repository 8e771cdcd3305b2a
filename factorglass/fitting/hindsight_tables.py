"""How well a daily window's models fit the return that followed. The only reader of test rows."""

from datetime import date

import numpy as np
import polars as pl

from factorglass.arrays import Floats, Ints
from factorglass.fitting.explanation_tables import averaged_models, for_each_model, predictions
from factorglass.fitting.settings import BLEND, SECTOR_BASELINE, Fitting
from factorglass.fitting.trials import Candidate, Trials
from factorglass.fitting.window_fit import WindowFit
from factorglass.models.model import predict
from factorglass.models.settings import ModelSpec, Target

# All three levels, shrunk as much as suits a market of a few thousand stocks.
SECTORS_ALONE = ModelSpec("linear", sectors=(1, 2, 3), alpha=20.0)
MARKET = "(market)"


def hindsight_tables(
    keys: pl.DataFrame, trials: Trials, fit: WindowFit, fitting: Fitting
) -> dict[str, pl.DataFrame]:
    """`fitted` and `errors`, and `factor_returns` and `pruning_curve` where the study has them."""
    day, sample, fold = keys["date"][0], trials.data.sample, trials.splits.folds[0]
    splits = {"train": fold.train, "valid": fold.valid, "test": trials.splits.test}
    values = predictions(averaged_models([fit.saved], fitting.blend), sample)
    split_of = np.full(len(sample), len(splits))
    for position, rows in enumerate(splits.values()):
        split_of[rows] = position
    fitted = for_each_model(keys, list(values)).hstack(
        [
            pl.Series("value", np.concatenate(list(values.values()))),
            pl.Series("split", [*splits, None])[np.tile(split_of, len(values))],
        ]
    )
    if (sample.sectors[fold.train] >= 0).any():
        values[SECTOR_BASELINE] = predict(trials.on_fold(Candidate(SECTORS_ALONE, ()), fold).model, sample)
    truths = _Truths(trials, fitting)
    errors = [
        (day, name, split, *truths.errors(name, value, rows))
        for name, value in values.items()
        for split, rows in splits.items()
    ]
    head = {"date": pl.Date, "model": pl.String}
    measures = {"stocks": pl.Int64, "squared_error": pl.Float64, "baseline_error": pl.Float64}
    tables = {
        "fitted": fitted,
        "errors": pl.DataFrame(errors, head | {"split": pl.String} | measures, orient="row"),
    }
    if fit.curve:
        points = [
            (day, p.model, p.k, p.dropped, *truths.errors(p.model, predict(p.refit, sample), splits["test"]))
            for p in fit.curve
        ]
        schema = head | {"k": pl.Int64, "dropped": pl.Int64} | measures
        tables["pruning_curve"] = pl.DataFrame(points, schema, orient="row")
    linear = [name for name, spec in fitting.models.items() if spec.kind == "linear" and not spec.classifies]
    if linear:
        tables["factor_returns"] = pl.concat(_factor_returns(day, name, trials, fit) for name in linear)
    return tables


class _Truths:
    """What each model is judged against: the label itself, unless the model learns another scale."""

    def __init__(self, trials: Trials, fitting: Fitting) -> None:
        train = trials.splits.folds[0].train
        kinds: dict[str, Target] = {SECTOR_BASELINE: "return"}
        for name, spec in fitting.models.items():
            variants = [name, f"{name}-pruned", *(f"{name}-{selector}" for selector in fitting.selectors)]
            kinds |= dict.fromkeys(variants, "return" if spec.target == "winsorised" else spec.target)
        kinds[BLEND] = kinds[next(iter(fitting.blend), SECTOR_BASELINE)]
        labelled = np.flatnonzero(~np.isnan(trials.data.label))
        targets = {kind: trials.data.target(kind, labelled) for kind in set(kinds.values())}
        means = {kind: float(np.nanmean(target[train])) for kind, target in targets.items()}
        self._targets = {name: (targets[kind], means[kind]) for name, kind in kinds.items()}

    def errors(self, model: str, value: Floats, rows: Ints) -> tuple[int, float, float]:
        """The stocks, their squared error, and the squared error of the training stocks' mean."""
        target, mean = self._targets[model]
        rows = rows[~np.isnan(target[rows])]
        misses, spreads = value[rows] - target[rows], mean - target[rows]
        return len(rows), float(misses @ misses), float(spreads @ spreads)


def _factor_returns(day: date, name: str, trials: Trials, fit: WindowFit) -> pl.DataFrame:
    model = fit.saved.models[name]
    candidate = fit.tuned[name]
    values = np.append(model.predictor.coefficients, model.predictor.intercept)
    errors = trials.regression(candidate, trials.splits.folds[0]).standard_errors(model, candidate.spec.alpha)
    t_stats = pl.Series(values / np.where(errors > 0, errors, np.nan), nan_to_null=True)
    factors = [*fit.saved.features, MARKET]
    columns = {"date": [day] * len(factors), "model": [name] * len(factors), "factor": factors}
    return pl.DataFrame({**columns, "value": values, "t_stat": t_stats})
