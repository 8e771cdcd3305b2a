"""Choose a model's settings on validation rows: over a grid, or by one step of a walk."""

from collections.abc import Mapping

import numpy as np

from factorglass.fitting.trials import Candidate, Trials

Settings = dict[str, float]

_WALK_COUNTS = ("max_depth", "early_stopping_rounds")
_WALK_SHARES = ("learning_rate", "subsample", "colsample_bytree")
_WALK_SIZES = ("gamma", "min_child_weight")
_WALKED = (*_WALK_COUNTS, *_WALK_SHARES, *_WALK_SIZES)


def tuned_settings(trials: Trials, candidate: Candidate, previous: Mapping[str, float]) -> Settings:
    """The best of the settings that the model may try; the first of equals. Empty if it tries none."""
    spec = candidate.spec
    if spec.chain == "walk":
        current = dict(previous) or {name: getattr(spec, name) for name in _WALKED}
        current["early_stopping_rounds"] = current["early_stopping_rounds"] or 3
        choices = [current, _step(current, np.random.default_rng(trials.seed))]
    else:
        choices = spec.grid_points
    if len(choices) == 1:
        return choices[0]
    return max(choices, key=lambda settings: trials.merit(candidate.with_settings(**settings)))


def _step(settings: Settings, chance: np.random.Generator) -> Settings:
    """Two of the seven settings moved: a count by 1, any other by a tenth."""
    moved = dict(settings)
    for position in chance.choice(len(_WALKED), 2, replace=False):
        name, direction = _WALKED[position], int(chance.choice((-1, 1)))
        if name in _WALK_COUNTS:
            moved[name] = min(max(moved[name] + direction, 1), 30)
        else:
            moved[name] = min(moved[name] * (1 + direction / 10), 1 if name in _WALK_SHARES else np.inf)
    return moved
