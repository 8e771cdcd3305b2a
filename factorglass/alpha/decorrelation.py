"""Training that takes the base factors out of a model's inputs, its label or its prediction."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from factorglass.alpha.base_fit import BaseFit
from factorglass.alpha.date_rule import DateRule, without_base
from factorglass.arrays import Ints
from factorglass.models.examples import Examples, Trained
from factorglass.models.settings import ModelSpec
from factorglass.models.training import Training

Trainer = Callable[[Examples, Examples | None, Ints, Training], Trained]

_LABEL_TREES = ModelSpec("lightgbm", n_estimators=50, max_depth=3, learning_rate=0.1, min_child_samples=100)


def base_columns(spec: ModelSpec, features: tuple[str, ...]) -> tuple[int, ...]:
    return tuple(map(features.index, spec.against))


def decorrelation_rule(spec: ModelSpec, features: tuple[str, ...]) -> DateRule:
    """What is left to do on each scored date; nothing, unless the model is decorrelated within dates."""
    if spec.decorrelate_within == "date" and spec.decorrelate != "label":
        return DateRule(spec.decorrelate, base_columns(spec, features))
    return DateRule()


def train_decorrelated(
    train: Trainer, examples: Examples, valid: Examples | None, columns: Ints, how: Training
) -> Trained:
    """A fit over the window is made from `examples` alone, and then applied to `valid`."""
    spec, sample = how.spec, examples.sample
    base, by_date = np.array(base_columns(spec, sample.features)), spec.decorrelate_within == "date"
    if spec.decorrelate == "prediction":
        trained = train(examples, valid, columns, how)
        return replace(trained, model=without_base(trained.model, sample, base))
    if spec.decorrelate == "label":
        residual = _label_residual(train, examples, base, how)
        return train(residual(examples), valid and residual(valid), columns, how)
    fit = BaseFit.of_inputs(sample.X, base)

    def cleared(rows: Examples) -> Examples:
        X = np.empty_like(rows.sample.X)
        for span in rows.date_spans():
            own = rows.sample.X[span]
            X[span] = (BaseFit.of_inputs(own, base) if by_date else fit).residual_inputs(own)
        return replace(rows, sample=replace(rows.sample, X=X))

    trained = train(cleared(examples), valid and cleared(valid), columns, how)
    return replace(trained, model=replace(trained.model, input_fit=fit))


def _label_residual(
    train: Trainer, examples: Examples, base: Ints, how: Training
) -> Callable[[Examples], Examples]:
    if how.spec.decorrelate_with == "trees":
        trees = train(examples, None, base, replace(how, spec=_LABEL_TREES)).model
        return lambda rows: replace(rows, y=rows.y - trees.margin(rows.sample))
    if how.spec.decorrelate_within == "window":
        fit = BaseFit.of(examples.y[:, None], examples.sample.X, base)
        return lambda rows: replace(rows, y=rows.y - fit.fitted(rows.sample.X)[:, 0])

    def within_dates(rows: Examples) -> Examples:
        parts = [(rows.y[span, None], rows.sample.X[span]) for span in rows.date_spans()]
        return replace(rows, y=np.vstack([y - BaseFit.of(y, X, base).fitted(X) for y, X in parts])[:, 0])

    return within_dates
