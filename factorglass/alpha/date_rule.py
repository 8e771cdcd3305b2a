"""What is settled anew on each scored date, from that date's stocks alone."""

from dataclasses import dataclass, replace

import numpy as np

from factorglass.alpha.base_fit import BaseFit
from factorglass.arrays import Ints
from factorglass.models.model import Model
from factorglass.models.sample import Sample
from factorglass.trees.predictor import Predictor


def without_base(model: Model, sample: Sample, base: Ints) -> Model:
    """The model less its fit on the base factors over `sample`. SHAP gives the fit to those factors."""
    fit = BaseFit.of(model.margin(sample)[:, None], sample.X, base).as_predictor(model.predictor.n_features)
    return replace(model, predictor=Predictor.weighted_sum([model.predictor, fit], [1, -1]))


@dataclass(frozen=True)
class DateRule:
    decorrelate: str | None = None
    """`inputs` or `prediction`."""
    base: tuple[int, ...] = ()
    mean: float | None = None
    spread: float | None = None

    def apply(self, model: Model, sample: Sample) -> Model:
        """The model that scores one date. `sample` holds all of that date's stocks."""
        base = np.array(self.base, np.int64)
        if self.decorrelate == "inputs":
            model = replace(model, input_fit=BaseFit.of_inputs(sample.X, base))
        elif self.decorrelate == "prediction":
            model = without_base(model, sample, base)
        if self.mean is None:
            return model
        margin = model.margin(sample)
        # The spread of a constant is rounding error, which must not be blown up into a signal.
        scale = self.spread / margin.std() if self.spread and margin.std() > 1e-9 * self.spread else 1.0
        return model.scaled(scale, self.mean - scale * margin.mean())
