"""XGBoost's own SHAP routine, for batches large enough to gain from a GPU."""

from typing import Any, Literal

import numpy as np

from factorglass.arrays import Floats
from factorglass.errors import SettingsError
from factorglass.explain.subject import Subject
from factorglass.gpu import NO_GPU, has_gpu

Device = Literal["auto", "cpu", "cuda"]

# With fewer, starting CUDA takes longer than our kernel needs for the whole batch.
GPU_ROWS = 100_000
_ROWS_AT_ONCE = 250_000
# A path's features share one warp of 32 threads with the base.
_MOST_PATH_FEATURES = 31


def takes_gpu(model: Any, subject: Subject, device: Device) -> bool:
    """Raises a SettingsError if `cuda` is asked for and can't be had."""
    if device == "cpu":
        return False
    if device == "auto":
        return len(subject.X) >= GPU_ROWS and _suits_gpu(model, subject) and has_gpu()
    if device != "cuda":
        raise SettingsError(f"device must be auto, cpu or cuda, not {device!r}.")
    if not _suits_gpu(model, subject):
        raise SettingsError(
            f"A GPU explains only XGBoost trees up to depth {_MOST_PATH_FEATURES} without categorical "
            "columns. Use device='auto'."
        )
    if not has_gpu():
        raise SettingsError(f"device is cuda, but {NO_GPU}. Use device='auto'.")
    return len(subject.X) > 0


def _suits_gpu(model: Any, subject: Subject) -> bool:
    booster = _booster_of(model)
    if not hasattr(booster, "inplace_predict") or "c" in (booster.feature_types or ()):
        return False
    ensembles = [output.trees for output in subject.model.outputs]
    return all(
        trees and trees.layout.trees["distinct"].max(initial=0) <= _MOST_PATH_FEATURES for trees in ensembles
    )


def _booster_of(model: Any) -> Any:
    return model.get_booster() if hasattr(model, "get_booster") else model


def booster_shap(model: Any, subject: Subject, device: str = "cuda") -> Floats:
    """(rows, features, outputs), to float32's precision, from the trees that the model's `predict` uses."""
    import xgboost

    booster = _booster_of(model).copy()  # the caller's model stays on its own device
    booster.set_param({"device": device})
    best = booster.attr("best_iteration") if hasattr(model, "get_booster") else None
    rounds = (0, 0 if best is None else int(best) + 1)
    order = subject.model_columns
    values = np.empty((*subject.X.shape, len(subject.model.outputs)), order="F")
    for start in range(0, len(values), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        found = booster.predict(
            xgboost.DMatrix(subject.X[rows][:, order]),
            pred_contribs=True,
            iteration_range=rounds,
            validate_features=False,
            strict_shape=True,
        )
        values[rows, order] = found[:, :, :-1].transpose(0, 2, 1)
    return values
