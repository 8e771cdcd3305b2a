"""The profitability factors of the base model that new alpha is measured against."""

import numpy as np

from factorglass.arrays import Floats
from factorglass.factors.definition import FactorData, Family, Measure
from factorglass.factors.fundamentals import TRAILING_ROE, reported, return_on_equity
from factorglass.market.statements import Item, Statements, positive


def _quarter_roe(statements: Statements) -> Floats:
    return statements.single_quarter("net_profit") / positive(statements.earlier(1)["equity"])


def _quarterly_or_annual(quarterly: Item, annual: Item) -> Measure:
    """The two differ in scale, so a date uses one for all stocks: the quarterly, if half have it."""

    def compute(data: FactorData) -> Floats:
        listed = ~np.isnan(data.at(data.market.price))
        fine, coarse = reported(data, quarterly), reported(data, annual)
        have_fine, have_coarse = (
            (np.isfinite(values) & listed).sum(axis=1, keepdims=True) for values in (fine, coarse)
        )
        return np.where(2 * have_fine >= have_coarse, fine, coarse)

    return Measure(compute, TRAILING_ROE.inputs)


_quality = Family("base", "quality", 1)
_growth = Family("base", "growth", 1)

BASE_FACTORS = (
    _quality(
        "ROE",
        "The last quarter's net profit over the equity before it. With annual statements only, `wp.ROE`",
        _quarterly_or_annual(_quarter_roe, lambda s: s.ttm("net_profit") / positive(s["equity"])),
    ),
    _growth(
        "ROE_change",
        "`base.ROE` less its value a year before. With annual statements only, `ht.ROE_G_q`",
        _quarterly_or_annual(
            lambda s: _quarter_roe(s) - _quarter_roe(s.earlier(4)), lambda s: s.yoy(return_on_equity)
        ),
    ),
)
