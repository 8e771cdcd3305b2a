import numpy as np

from factorglass.factors.definition import FactorData
from factorglass.formulas import as_factor, compute
from factorglass.market.market import Market


def test_a_factor_declares_what_it_needs_and_that_is_enough(bars):
    text = "ts_cov(delay(return1,3),vwap,7)"
    factor, days = as_factor("mine", text), bars["date"].unique().sort()
    assert (factor.name, factor.description) == ("mine", "ts_cov(delay(return1, 3), vwap, 7)")
    assert (factor.inputs, factor.history) == (("bars.amount", "bars.close", "bars.volume"), 9)

    market = Market({"bars": bars}, days[-1 - factor.history])
    expected = compute({"mine": text}, bars).filter(date=days[-1])
    found = factor.compute(FactorData(market, np.array([factor.history])))
    assert expected["mine"].count() > 10
    np.testing.assert_array_equal(found[0, market.columns_of(expected["code"])], expected["mine"])
