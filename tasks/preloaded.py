"""The libraries that worker processes share, loaded once before they are forked.

Polars is not among them: it starts threads as it is imported, and a fork would lose those.
"""

import importlib

from tasks.memory import loading_libraries

with loading_libraries():
    for library in ("numba", "pydantic", "sklearn.linear_model", "xgboost", "lightgbm"):
        importlib.import_module(library)
