"""The identity of a piece of work: a digest of its settings, its inputs and the code that does it."""

import hashlib
import importlib.metadata
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import orjson

_LIBRARIES = (
    *("factorglass", "numpy", "scipy", "numba", "polars"),
    *("scikit-learn", "xgboost", "lightgbm", "shap", "clarabel"),
)


def digest(*parts: object) -> str:
    """Of anything that JSON can hold, dataclasses and dates included. The order of keys counts."""
    return hashlib.sha256(orjson.dumps(parts, option=orjson.OPT_NON_STR_KEYS)).hexdigest()


@cache
def library_versions() -> dict[str, str]:
    return {name: importlib.metadata.version(name) for name in _LIBRARIES}


def source_digest(folders: Iterable[Path], ignoring: Iterable[str] = ()) -> str:
    """Of every Python file in the folders, so that an edit to any helper is noticed."""
    ignored = set(ignoring)
    sources = {
        file.relative_to(folder.parent).as_posix(): hashlib.sha256(file.read_bytes()).hexdigest()
        for folder in folders
        for file in sorted(folder.rglob("*.py"))
        if file.relative_to(folder).parts[0] not in ignored
    }
    return digest(sources)
