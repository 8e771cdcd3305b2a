"""The bare library calls beneath some of the cases."""

import hashlib
import importlib
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import polars as pl

import factorglass
from benchmarks.sizes.data import Data
from benchmarks.sizes.functions import Call


def _copy(data: Data) -> None:
    with tempfile.TemporaryDirectory(dir=data.folder) as folder:
        for path in data.files:
            pl.read_parquet(path).write_parquet(Path(folder) / path.name)


def _checksums(data: Data) -> None:
    for path in filter(Path.is_file, data.store.rglob("*")):
        with path.open("rb") as file:
            hashlib.file_digest(file, "sha256")


def _read_shap(data: Data) -> Call:
    files = factorglass.open(data.store).published("daily").manifest.tables["shap"]
    return partial(pl.read_parquet, [data.store / file.path for file in files])


def _daily_fits(data: Data) -> Call:
    """A fit on 64% of the stocks for each scored day, stopped early on 16%."""
    import xgboost

    X, y = data.matrix(1)
    train, valid = slice(int(0.64 * len(y))), slice(int(0.84 * len(y)), None)
    model = xgboost.XGBRegressor(max_depth=6, learning_rate=0.05, n_estimators=100, early_stopping_rounds=5)
    fit = partial(model.fit, X[train], y[train], eval_set=[(X[valid], y[valid])], verbose=False)
    return lambda: [fit() for _ in range(data.size.scored)]


def _pooled_fit(data: Data) -> Call:
    """On 60% of the rows, which is the share that falls in a class."""
    import xgboost

    X, y = data.matrix(72)
    rows = int(0.6 * len(y))
    return partial(xgboost.XGBClassifier(n_estimators=100, learning_rate=0.05).fit, X[:rows], y[:rows] > 0)


def _spearman(data: Data) -> Call:
    correlations = [pl.corr(name, "label", method="spearman") for name in data.factors]
    return partial(data.panel.group_by("date").agg, correlations)


FLOORS: dict[str, Callable[[Data], Call]] = {
    "Polars reads and writes the files": lambda data: partial(_copy, data),
    "Polars reads the files": lambda data: lambda: [pl.read_parquet(path) for path in data.files],
    "Polars reads those files": _read_shap,
    "Polars' Spearman correlation": _spearman,
    "SHA-256 of the store": lambda data: partial(_checksums, data),
    "importing Prefect": lambda _: partial(importlib.import_module, "prefect.flow_engine"),
    "XGBoost predicts once": lambda data: partial(data.model.predict, data.matrix()[0]),
    "XGBoost's daily fits": _daily_fits,
    "one XGBoost fit on 72 months": _pooled_fit,
}
