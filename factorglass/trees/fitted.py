"""A library's fitted model as Predictors, with what the library knows of its inputs and outputs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from factorglass.arrays import Floats
from factorglass.errors import InputError, SettingsError
from factorglass.trees.predictor import Predictor

Response = Callable[[Floats], Floats]


def identity(margins: Floats) -> Floats:
    return margins


def softmax(margins: Floats) -> Floats:
    """Class probabilities from margins whose first axis runs over the classes."""
    odds = np.exp(margins - margins.max(axis=0))
    return odds / odds.sum(axis=0)


def without_single_output(array: Floats) -> Floats:
    """Drop a last axis of outputs if there is only one."""
    return array[..., 0] if array.shape[-1] == 1 else array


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

    def names(self) -> list[str]:
        """The features' names: x0, x1 and so on if the model knows none."""
        return list(self.feature_names or (f"x{at}" for at in range(self.n_features)))

    def chosen(self, output: int | None) -> int:
        """The position of the class or output to explain, which only a model with one may leave out."""
        if output is None and len(self.outputs) == 1:
            return 0
        if output not in range(len(self.outputs)):
            raise SettingsError(f"Choose a class or output with output=0 to {len(self.outputs) - 1}.")
        return int(output or 0)

    def only_output(self) -> Predictor:
        if len(self.outputs) != 1:
            raise InputError(f"This needs a model with one output, and this one has {len(self.outputs)}.")
        if not np.isnan(self.missing):
            raise InputError(f"This needs a model whose gaps are NaN, and this one's are {self.missing}.")
        return self.outputs[0]

    def margins(self, X: NDArray[Any]) -> Floats:
        """(outputs, rows)."""
        return np.array([output.margin(X) for output in self.outputs])
