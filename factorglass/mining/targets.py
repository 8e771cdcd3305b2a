"""Each round's target: what is left of the return after the styles and the factors found so far."""

from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from factorglass.arrays import Floats
from factorglass.kernels.cross_section import average_ranks
from factorglass.mining.fitness import formula_ranks
from factorglass.mining.ground import Ground
from factorglass.preprocessing.neutralise import residuals
from factorglass.preprocessing.steps import outlier_bounds, scaled

_LANDMARKS = 500
_MOST_COMPONENTS = 50
_STOCKS_PER_REGRESSOR = 10
_DIGITS = 10
"""Residuals are rounded, so that those equal but for rounding error tie."""


def round_target(ground: Ground, found: Sequence[str]) -> Floats:
    """Ranks of the residual return, of shape (fitness dates, stocks); NaN outside the universe."""
    factors, left = formula_ranks(ground, found), np.full(ground.returns.shape, np.nan)
    labels = (
        ground.returns if ground.settings.target == "return" else average_ranks(ground.returns, as_share=True)
    )
    with threadpool_limits(1, "blas"):
        for day, label in enumerate(labels):
            stocks = np.flatnonzero(~np.isnan(label))
            styles = ground.controls[day, stocks]
            controls = [scaled(np.clip(styles, *outlier_bounds(styles, "mad")), "zscore")]
            if found:
                controls.append(np.nan_to_num(scaled(factors[:, day, stocks].T, "zscore")))
            if found and ground.settings.residual == "kernel_pca":
                controls.append(kernel_components(controls[-1]))
            left[day, stocks] = residuals(
                label[stocks, None], ground.sectors[day, stocks], np.hstack(controls)
            )[:, 0]
    return average_ranks(left.round(_DIGITS))


def kernel_components(factors: Floats) -> Floats:
    """The top kernel principal components of z-scored `factors` (stocks, p), under exp(-distance² / p).

    They are fitted on at most 500 evenly spaced stocks, and extended to the others (Nyström).
    """
    from sklearn.decomposition import KernelPCA

    stocks, count = factors.shape
    landmarks = factors[np.linspace(0, stocks - 1, min(stocks, _LANDMARKS)).astype(int)]
    components = min(2 * count, _MOST_COMPONENTS, stocks // _STOCKS_PER_REGRESSOR)
    model = KernelPCA(components, kernel="rbf", gamma=1 / count, eigen_solver="dense")
    return model.fit(landmarks).transform(factors)
