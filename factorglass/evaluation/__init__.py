"""How well a model's score, or any factor, predicts returns.

Functions load on first use, so that `tables` and `performance` can be imported without numba or SciPy.
"""

import importlib
from typing import Any

_HOMES = {
    "ic": "correlation",
    "rank_ic": "correlation",
    "evaluate_dates": "dates",
    "summarise": "summary",
    "mean_test": "significance",
    "neutralised_ic": "single",
    "auc_and_accuracy": "single",
    "ic_by_group": "single",
    "signal_decay": "single",
    "predicted_against_realised": "single",
    "layer_returns": "single",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
