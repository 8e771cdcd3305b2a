"""A window's models as one `.npz` file of plain arrays. Nothing in it is pickled."""

from __future__ import annotations

import io
import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import orjson

from factorglass.alpha.base_fit import BaseFit
from factorglass.alpha.date_rule import DateRule
from factorglass.models.model import Model, SectorEffects
from factorglass.models.sample import Sample
from factorglass.trees.predictor import Predictor

_INPUT_FIT = ("base", "centre", "slopes")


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
    rules: dict[str, DateRule] = field(default_factory=dict)
    """For the models that are adjusted to each date's stocks; see `on_date`."""
    findings: dict[str, dict[str, float]] = field(default_factory=dict)
    """What calibration measured, by model."""

    def on_date(self, sample: Sample) -> ModelSet:
        """The models as they score one date. `sample` holds all of that date's stocks."""
        if not self.rules:
            return self
        adjusted = {name: rule.apply(self.models[name], sample) for name, rule in self.rules.items()}
        return replace(self, models=self.models | adjusted, rules={})

    def to_bytes(self) -> bytes:
        arrays: dict[str, Any] = {}
        described = []
        for number, (name, model) in enumerate(self.models.items()):
            parts = {**model.predictor.to_arrays(), "effects": model.effects.values}
            if name in self.boosters:
                parts["booster"] = np.frombuffer(self.boosters[name], np.uint8)
            if model.input_fit:
                parts |= {part: getattr(model.input_fit, part) for part in _INPUT_FIT}
            arrays |= {f"{number}/{part}": values for part, values in parts.items()}
            effects = {"sectors": model.effects.names, "mean_effect": model.effects.mean}
            described.append({"name": name, "dummies": model.dummies, **effects})
        header = {
            "features": self.features,
            "models": described,
            "settings": self.settings,
            "permutation": self.permutation,
            "rules": self.rules,
            "findings": self.findings,
        }
        return _packed(header, arrays)

    @classmethod
    def from_bytes(cls, saved: bytes) -> ModelSet:
        header, arrays = _unpacked(saved)
        parts: list[dict[str, Any]] = [{} for _ in header["models"]]
        for path, values in arrays.items():
            number, part = path.split("/")
            parts[int(number)][part] = values
        models, boosters = {}, {}
        for described, own in zip(header["models"], parts, strict=True):
            effects = SectorEffects(tuple(described["sectors"]), own["effects"], described["mean_effect"])
            input_fit = BaseFit(*(own[part] for part in _INPUT_FIT)) if "slopes" in own else None
            models[described["name"]] = Model(
                Predictor.from_arrays(own), tuple(described["dummies"]), effects, input_fit
            )
            if "booster" in own:
                boosters[described["name"]] = own["booster"].tobytes()
        rules = {name: DateRule(**rule) for name, rule in header["rules"].items()}
        chosen = header["settings"], header["permutation"]
        return cls(tuple(header["features"]), models, *chosen, boosters, rules, header["findings"])


def _packed(header: dict[str, Any], arrays: dict[str, Any]) -> bytes:
    """Arrays of one type are joined, since an `.npz` member costs more than a small model's numbers."""
    joined: dict[str, list[Any]] = {}
    for values in arrays.values():
        joined.setdefault(values.dtype.name, []).append(values.ravel())
    layout = {path: (values.dtype.name, values.shape) for path, values in arrays.items()}
    members: dict[str, Any] = {kind: np.concatenate(parts) for kind, parts in joined.items()}
    buffer = io.BytesIO()
    np.savez(buffer, header=np.frombuffer(orjson.dumps({**header, "arrays": layout}), np.uint8), **members)
    return buffer.getvalue()


def _unpacked(saved: bytes) -> tuple[dict[str, Any], dict[str, Any]]:
    with np.load(io.BytesIO(saved), allow_pickle=False) as file:
        unread = dict(file)
    header, arrays = orjson.loads(unread["header"].tobytes()), {}
    for path, (kind, shape) in header["arrays"].items():
        size = math.prod(shape)
        arrays[path], unread[kind] = unread[kind][:size].reshape(shape), unread[kind][size:]
    return header, arrays
