"""Explainable multi-factor stock models.

Submodules load on first use, so that `import factorglass` stays quick.
"""

from __future__ import annotations

import importlib
import importlib.util
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from os import PathLike
    from types import ModuleType

    from factorglass.store.reader import StoreReader


def open(store: str | PathLike[str]) -> StoreReader:
    """Open a store for reading: `factorglass.open(path).table("daily", "shap")`."""
    from factorglass.store.reader import StoreReader

    return StoreReader(store)


def __getattr__(name: str) -> ModuleType:
    if importlib.util.find_spec(f"{__name__}.{name}") is None:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.{name}")
