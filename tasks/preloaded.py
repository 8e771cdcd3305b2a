"""What worker processes share, loaded once before they are forked.

Polars is not among it: that starts threads as it is imported, and a fork would lose them.
"""

import importlib

from tasks.memory import loading_libraries

with loading_libraries():
    import numpy as np

    from factorglass.kernels.cross_section import average_ranks

    for module in (
        *("pandera", "pydantic", "sklearn.linear_model", "xgboost", "lightgbm"),
        "factorglass.fitting.window_fit",
    ):
        importlib.import_module(module)
    average_ranks(np.zeros(1))  # the first kernel to run sets numba up
