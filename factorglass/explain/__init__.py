"""Explanations of fitted models. Each name loads its module on first use."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from factorglass.explain.dependence import (
        default_grid,
        dependence_band,
        partial_dependence,
        partial_dependence_2d,
    )
    from factorglass.explain.importance import importances, permutation_importance
    from factorglass.explain.local import Lime, lime
    from factorglass.explain.readings import factor_shapes, signed_contributions, similarity_order
    from factorglass.explain.shapley import shap_interaction_values, shap_values, strongest_interaction
    from factorglass.explain.structure import tree_structure
    from factorglass.explain.surrogate import surrogate_tree

__all__ = [
    "Lime",
    "default_grid",
    "dependence_band",
    "factor_shapes",
    "importances",
    "lime",
    "partial_dependence",
    "partial_dependence_2d",
    "permutation_importance",
    "shap_interaction_values",
    "shap_values",
    "signed_contributions",
    "similarity_order",
    "strongest_interaction",
    "surrogate_tree",
    "tree_structure",
]
_MODULES = ("shapley", "importance", "dependence", "local", "readings", "structure", "surrogate")


def __getattr__(name: str) -> Any:
    if name in __all__:
        for module in _MODULES:
            if found := getattr(importlib.import_module(f"{__name__}.{module}"), name, None):
                return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
