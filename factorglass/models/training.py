"""What every trainer is given, and what it hands back."""

from dataclasses import dataclass
from typing import Any, Literal

from factorglass.arrays import Floats, Floats32
from factorglass.models.settings import ModelSpec
from factorglass.trees.predictor import Predictor

Device = Literal["cpu", "cuda"]


@dataclass(frozen=True)
class Rows:
    X: Floats32
    y: Floats
    weights: Floats | None = None
    margin: Floats | None = None
    """The output that boosting starts from."""


@dataclass(frozen=True)
class Training:
    spec: ModelSpec
    seed: int
    threads: int = 1
    device: Device = "cpu"
    monotone: tuple[int, ...] = ()
    """One direction for each column, or none at all."""
    booster: bytes | None = None
    """The booster that a DART chain continues, in XGBoost's own format."""
    binned: dict[int | None, Any] | None = None
    """Shared by fits on the very same rows, where a trainer may keep them by the number of bins."""


@dataclass(frozen=True)
class Trees:
    predictor: Predictor
    rounds: int
    """The boosting rounds that early stopping kept."""
    booster: bytes | None = None
