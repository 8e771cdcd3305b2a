"""Computes factors for chosen days of a market."""

from collections.abc import Sequence

import numpy as np

from factorglass.arrays import Floats, Ints
from factorglass.errors import InputError, SettingsError
from factorglass.factors.definition import Factor, FactorData
from factorglass.market.market import Market


def compute_factors(factors: Sequence[Factor], market: Market, rows: Ints) -> dict[str, Floats]:
    """Each factor's raw, unsigned values on the market's ascending `rows`, shape (rows, stocks).

    A missing value is NaN, never infinity, and a stock has no values before its first bar. A value depends
    on neither the other rows asked for nor anything dated after its own.
    """
    rows = np.array(rows, dtype=np.int64)
    if len(rows) and (rows[0] < 0 or rows[-1] >= len(market.dates) or (np.diff(rows) < 0).any()):
        raise SettingsError(f"Factor rows must ascend and lie within the market's {len(market.dates)} days.")
    for factor in factors:
        if absent := [column for column in factor.inputs if not market.has(column)]:
            raise InputError(f"{factor.name} needs {', '.join(absent)}, which the inputs lack.")
    if not len(rows) or not len(market.codes):
        return {factor.name: np.empty((len(rows), len(market.codes))) for factor in factors}
    data = FactorData(market, rows)
    has_bars = ~np.isnan(data.at(market.price))
    exposures = {}
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        for factor in factors:
            values = factor.compute(data)
            exposures[factor.name] = np.where(has_bars & np.isfinite(values), values, np.nan)
    return exposures
