"""A library's fitted model, read into Predictors with all that the library knows about its inputs and outputs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from factorglass.arrays import Floats
from factorglass.errors import InputError
from factorglass.trees.predictor import Predictor

Response = Callable[[Floats], Floats]


def identity(margins: Floats) -> Floats:
    return margins


def softmax(margins: Floats) -> Floats:
    """Class probabilities from margins whose first axis runs over the classes."""
    odds = np.exp(margins - margins.max(axis=0))
    return odds / odds.sum(axis=0)


@dataclass(frozen=True, eq=False)
class FittedModel:
    """One Predictor for each output: one for a regressor or a binary classifier, else one for each class."""

    outputs: Sequence[Predictor]
    # From margins (outputs, ...) to predictions or probabilities.
    response: Response = identity
    feature_names: Sequence[str] | None = None
    classes: NDArray[Any] | None = None
    rounds_inputs: bool = False  # to float32
    missing: float = np.nan  # another value that the library reads as a gap
    # A linear model of a library keeps no training means, so its SHAP values need a background.
    lacks_centre: bool = False
    # The labels of categorical columns in training, by position or, where that is all that is kept, in order.
    levels: Mapping[int, Sequence[Any]] | Sequence[Sequence[Any]] = field(default_factory=dict)

    @property
    def n_features(self) -> int:
        return self.outputs[0].n_features

    def only_output(self) -> Predictor:
        if len(self.outputs) != 1:
            raise InputError(f"This needs a model with one output, and this one has {len(self.outputs)}.")
        if not np.isnan(self.missing):
            raise InputError(f"This needs a model whose gaps are NaN, and this one's are {self.missing}.")
        return self.outputs[0]

    def margins(self, X: NDArray[Any]) -> Floats:
        """(outputs, rows)."""
        return np.array([output.margin(X) for output in self.outputs])
