"""Whether the mean of a series differs from zero, when neighbouring values share part of their label."""

import math

import numpy as np
from scipy.fft import dct
from scipy.special import stdtr, stdtrit

from factorglass.arrays import Floats
from factorglass.errors import SettingsError


def check_overlap(overlap: int) -> None:
    if not (isinstance(overlap, int | np.integer) and overlap >= 1):
        raise SettingsError(
            f"overlap is the number of scored dates that one label spans, at least 1, not {overlap}."
        )


def mean_test(values: Floats, overlap: int = 1, chance: float = 0.0) -> dict[str, float]:
    """dates, mean, std, ir, hit_rate, t_stat and two-sided p_value of a series in date order.

    ir is (mean - chance) / std, per date; hit_rate is the share of dates above `chance`. `overlap` is the
    number of scored dates that one label spans. The variance of the mean is estimated from the series' B
    slowest cosine components, B = (n - 1) // (2 x overlap - 1), which are slow enough for overlap to count
    almost in full. The statistic then follows Student's t with B degrees of freedom. With `overlap` 1 this
    is the ordinary t-test.

    NaN values are skipped. A figure is NaN if the series is constant or too short for it.
    """
    check_overlap(overlap)
    values = np.asarray(values, dtype=np.float64)
    values = values[np.isfinite(values)]
    n = len(values)
    result = {"dates": n, **dict.fromkeys(("mean", "std", "ir", "hit_rate", "t_stat", "p_value"), math.nan)}
    if n:
        result |= {"mean": float(values.mean()), "hit_rate": float((values > chance).mean())}
    if n > 1:
        result["std"] = float(values.std(ddof=1))
    if result["std"] > 1e-12:
        edge, freedom = result["mean"] - chance, (n - 1) // (2 * overlap - 1)
        result["ir"] = edge / result["std"]
        slow = dct(values, norm="ortho")[1 : freedom + 1]
        if slow.any():
            t_stat = edge / math.sqrt(np.mean(slow**2) / n)
            result |= {"t_stat": t_stat, "p_value": 2 * float(stdtr(freedom, -abs(t_stat)))}
    return result


def mean_interval(values: Floats, overlap: int) -> tuple[float, float, float]:
    """A series' mean and the ends of its 95% interval, which are NaN wherever `mean_test` gives no test."""
    test = mean_test(values, overlap)
    if not test["t_stat"]:
        return test["mean"], math.nan, math.nan
    reach = stdtrit((test["dates"] - 1) // (2 * overlap - 1), 0.975) * test["mean"] / test["t_stat"]
    return test["mean"], test["mean"] - reach, test["mean"] + reach
