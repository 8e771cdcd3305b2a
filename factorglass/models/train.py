"""Train any kind of model on some columns of a sample."""

import importlib
from collections.abc import Mapping
from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np

from factorglass.alpha.decorrelation import train_decorrelated
from factorglass.alpha.icir import train_icir
from factorglass.arrays import Ints
from factorglass.models.examples import Examples, Trained
from factorglass.models.linear import train_linear
from factorglass.models.model import Model
from factorglass.models.training import Rows, Training, Trees
from factorglass.trees.predictor import Predictor

__all__ = ["Examples", "Trained", "train"]
_ROWS_TO_RANK_FACTORS = 50_000


def train(
    examples: Examples, valid: Examples | None, columns: Ints, how: Training, start: Model | None = None
) -> Trained:
    """Fit on `columns`, stopping early on `valid` if the settings ask, and boosting from `start` if given."""
    if how.spec.decorrelate:
        return train_decorrelated(_train, examples, valid, columns, how)
    return _train(examples, valid, columns, how, start)


def _train(
    examples: Examples, valid: Examples | None, columns: Ints, how: Training, start: Model | None = None
) -> Trained:
    spec, sample = how.spec, examples.sample
    if spec.kind == "icir":
        return Trained(train_icir(examples, columns, spec.stepwise_t))
    if spec.kind == "linear":
        return Trained(train_linear(examples, columns, spec))
    width, dummies = len(sample.features), sample.sectors_at(spec.sectors)
    if start and spec.max_factors:
        columns = _strongest(start, examples, columns, spec.max_factors)
    if start is None and spec.chain == "dart" and not spec.classifies:
        # The chain's trees outlive the day, so they must not have to learn each day's market return.
        start = Model(Predictor(float(examples.y.mean()), np.zeros(width), np.zeros(width)))

    def rows(of: Examples) -> Rows:
        X = of.sample.X if len(columns) == width else of.sample.X[:, columns]
        margin = start.margin(of.sample) if start else None
        return Rows(of.sample.with_dummies(X, dummies), of.y, of.weights, margin)

    if spec.monotone:
        directions = [_direction(sample.features[column], spec.monotone) for column in columns]
        how = replace(how, monotone=(*directions, *[0] * len(dummies)))
    # Imported by name, so that a study loads only the libraries that it uses.
    trainer = importlib.import_module(f"factorglass.models.{spec.kind}_trees")
    stops_on = rows(valid) if valid and spec.early_stopping_rounds else None
    trees: Trees = trainer.train(rows(examples), stops_on, how)
    full_width = width + len(dummies)
    predictor = trees.predictor.widened(np.append(columns, np.arange(width, full_width)), full_width)
    if start is None:
        return Trained(Model(predictor, dummies), trees.rounds, trees.booster)
    linear = start.predictor.widened(np.arange(width), full_width)
    combined = replace(linear, intercept=linear.intercept + predictor.intercept, trees=predictor.trees)
    return Trained(Model(combined, dummies, start.effects), trees.rounds, trees.booster)


def _strongest(linear: Model, examples: Examples, columns: Ints, count: int) -> Ints:
    """Those of `columns` that move the target most: along a linear model's line, or in a V that it misses."""
    rows = np.arange(0, len(examples.y), -(-len(examples.y) // _ROWS_TO_RANK_FACTORS))
    sample, predictor = examples.sample.take(rows), linear.predictor
    distances = np.abs(sample.X[:, columns] - predictor.centre[columns])
    distances[np.isnan(distances)] = 0
    straight = predictor.coefficients[columns] ** 2 * np.einsum("ij,ij->j", distances, distances)
    distances -= distances.mean(axis=0)
    spreads = np.einsum("ij,ij->j", distances, distances)
    bent = ((examples.y[rows] - linear.margin(sample)) @ distances) ** 2 / np.where(spreads > 0, spreads, 1)
    return np.sort(columns[np.argsort(-(straight + bent), kind="stable")[:count]])


def _direction(feature: str, monotone: Mapping[str, int]) -> int:
    return next((sign for pattern, sign in monotone.items() if fnmatchcase(feature, pattern)), 0)
