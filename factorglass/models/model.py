"""Fitted models, in the one form that is scored, explained and stored."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from factorglass.alpha.base_fit import BaseFit
from factorglass.arrays import Floats, Floats32
from factorglass.explain.contributions import contributions
from factorglass.models.sample import Sample
from factorglass.trees.predictor import Link, Predictor, logistic


@dataclass(frozen=True)
class SectorEffects:
    """A linear model's effect for each sector that it saw. Any other sector has none."""

    names: tuple[str, ...] = ()
    values: Floats = field(default_factory=lambda: np.zeros(0))
    mean: float = 0.0
    """The mean effect over the training rows, which belongs to the model's intercept."""

    def of(self, sample: Sample) -> Floats:
        """Each row's effects at all levels, summed, less the mean."""
        effects = np.zeros(len(sample.sector_names) + 2)
        effects[sample.positions_of(self.names)] = self.values
        first, second, third = effects.take(sample.sectors).T
        return first + second + third - self.mean


@dataclass(frozen=True, eq=False)
class Model:
    """A linear part, sector effects and trees, any of which may be absent."""

    predictor: Predictor
    """Reads all of the study's features, then the `dummies`."""
    dummies: tuple[str, ...] = ()
    effects: SectorEffects = field(default_factory=SectorEffects)
    input_fit: BaseFit | None = None
    """If set, `predictor` reads each feature less this fit on the base factors."""

    @property
    def link(self) -> Link:
        return self.predictor.link

    def matrix(self, sample: Sample) -> Floats32:
        """What `predictor` reads."""
        X = self.input_fit.residual_inputs(sample.X) if self.input_fit else sample.X
        return sample.with_dummies(X, self.dummies)

    def scaled(self, scale: float, shift: float = 0.0) -> Model:
        """scale x margin + shift. SHAP values scale with it, and the shift goes into their base."""
        predictor = self.predictor if scale == 1 else Predictor.weighted_sum([self.predictor], [scale])
        return replace(
            self,
            predictor=replace(predictor, intercept=predictor.intercept + float(shift)),
            effects=SectorEffects(self.effects.names, scale * self.effects.values, scale * self.effects.mean),
        )

    def margin(self, sample: Sample) -> Floats:
        return self.predictor.margin(self.matrix(sample)) + self.effects.of(sample)

    def contributions(self, sample: Sample) -> tuple[Floats, float]:
        """SHAP values (rows, features + 1), the last column for all of a row's sectors, and their base."""
        values, base = contributions(self.predictor, self.matrix(sample))
        result = self.by_factor(values)
        result[:, -1] += self.effects.of(sample)
        return result, base

    def by_factor(self, values: Floats) -> Floats:
        """Values whose last axis runs over the predictor's columns, with the dummies' summed into one."""
        width = self.predictor.n_features - len(self.dummies)
        result = np.empty((*values.shape[:-1], width + 1), order="F")
        result[..., :width], result[..., width] = values[..., :width], values[..., width:].sum(axis=-1)
        return result


@dataclass(frozen=True, eq=False)
class Blend:
    """A weighted sum of margins. Its SHAP values are the same weighted sum of its members'."""

    members: Sequence[Model | Blend]
    weights: Sequence[float]

    @classmethod
    def average(cls, members: Sequence[Model | Blend]) -> Model | Blend:
        return members[0] if len(members) == 1 else cls(members, [1 / len(members)] * len(members))

    @property
    def link(self) -> Link:
        """A blend of classifiers blends their log-odds, and is a classifier."""
        return "logistic" if all(member.link == "logistic" for member in self.members) else "identity"

    def margin(self, sample: Sample, known: Mapping[Model | Blend, Floats] | None = None) -> Floats:
        """`known` holds the margins of any members that have been run on this sample."""
        total = np.zeros(len(sample))
        for member, weight in zip(self.members, self.weights, strict=True):
            total += weight * (known[member] if known and member in known else member.margin(sample))
        return total

    def contributions(self, sample: Sample) -> tuple[Floats, float]:
        total, total_base = np.zeros((len(sample), len(sample.features) + 1), order="F"), 0.0
        for member, weight in zip(self.members, self.weights, strict=True):
            values, base = member.contributions(sample)
            total += weight * values
            total_base += weight * base
        return total, total_base


def respond(model: Model | Blend, margin: Floats) -> Floats:
    """The model's score: a classifier's probability, otherwise its margin."""
    return logistic(margin) if model.link == "logistic" else margin


def predict(model: Model | Blend, sample: Sample) -> Floats:
    return respond(model, model.margin(sample))
