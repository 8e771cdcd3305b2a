"""A window's models as one `.npz` file of plain arrays. Nothing in it is pickled."""

from __future__ import annotations

import io
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import orjson

from factorglass.models.model import Model, SectorEffects
from factorglass.trees.predictor import Predictor


@dataclass(frozen=True, eq=False)
class ModelSet:
    """Everything that one window's fit leaves for later dates."""

    features: tuple[str, ...]
    models: dict[str, Model]
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The values that a grid or a walk chose, by model."""
    permutation: dict[str, list[float]] = field(default_factory=dict)
    """The rise in validation MSE for each feature and then for the sectors, by model."""
    boosters: dict[str, bytes] = field(default_factory=dict)
    """For DART chains, in XGBoost's own format."""

    def to_bytes(self) -> bytes:
        arrays: dict[str, Any] = {}
        described = []
        for number, (name, model) in enumerate(self.models.items()):
            parts = {**model.predictor.to_arrays(), "effects": model.effects.values}
            if name in self.boosters:
                parts["booster"] = np.frombuffer(self.boosters[name], np.uint8)
            arrays |= {f"{number}/{part}": values for part, values in parts.items()}
            effects = {"sectors": model.effects.names, "mean_effect": model.effects.mean}
            described.append({"name": name, "dummies": model.dummies, **effects})
        header = {
            "features": self.features,
            "models": described,
            "settings": self.settings,
            "permutation": self.permutation,
        }
        buffer = io.BytesIO()
        np.savez(buffer, header=np.frombuffer(orjson.dumps(header), np.uint8), **arrays)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, saved: bytes) -> ModelSet:
        with np.load(io.BytesIO(saved), allow_pickle=False) as file:
            arrays = dict(file)
        header = orjson.loads(arrays.pop("header").tobytes())
        parts: list[dict[str, Any]] = [{} for _ in header["models"]]
        for path, values in arrays.items():
            number, part = path.split("/")
            parts[int(number)][part] = values
        models, boosters = {}, {}
        for described, own in zip(header["models"], parts, strict=True):
            effects = SectorEffects(tuple(described["sectors"]), own["effects"], described["mean_effect"])
            models[described["name"]] = Model(
                Predictor.from_arrays(own), tuple(described["dummies"]), effects
            )
            if "booster" in own:
                boosters[described["name"]] = own["booster"].tobytes()
        return cls(tuple(header["features"]), models, header["settings"], header["permutation"], boosters)
