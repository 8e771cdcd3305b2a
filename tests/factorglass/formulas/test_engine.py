from random import Random

import numpy as np
import polars as pl
import pytest

from factorglass.formulas import compute, engine, parse, rights
from factorglass.formulas.engine import evaluate
from factorglass.formulas.operators import lookback
from factorglass.formulas.terminals import TERMINALS, read_panel
from factorglass.market.market import Market
from factorglass.mining.breeding import Breeder
from factorglass.mining.settings import MiningSettings

NESTED = [
    "ts_corr(sub(open,free_turn),close,10)",
    "ts_sum(rank(correlation(high,low,5)),4)",
    "ts_stddev(ts_mean(close+turn,4)*2,6)",
    "ts_mean(close+turn,4)*2",
    "ts_cov(rank(delta(close,2)),log(vwap),5)",
    "ts_cov(ts_sum(turn,12),close,3)",
    "delay(scale(ts_max(high,3))+low,7)",
    "delta(inv(close)+delay(open,3),4)",
    "rank_mul(ts_mean(close,5),return1)",
]
_breeder = Breeder(Random(0), list(TERMINALS), MiningSettings())
FORMULAS = [*map(parse, NESTED), *(_breeder.drawn() for _ in range(150))]


def values_of(formulas, market, rows=None):
    return evaluate(
        formulas, read_panel(market, TERMINALS), np.arange(market.shape[0]) if rows is None else rows
    )


@pytest.fixture(scope="module")
def market(bars):
    return Market({"bars": bars})


@pytest.fixture(scope="module")
def whole(market):
    return values_of(FORMULAS, market)


@pytest.mark.parametrize("position", range(len(NESTED)), ids=NESTED)
def test_prices_are_restated_in_the_yuan_of_the_day_computed(reference, market, whole, position):
    expected = reference(FORMULAS[position], read_panel(market, TERMINALS).terminals, market.adjustment)
    assert np.isfinite(expected).mean() > 0.4
    np.testing.assert_allclose(whole[position], expected, rtol=1e-8, atol=1e-11)


def test_a_split_is_no_price_move():
    bars = pl.DataFrame({"close": [20.0, 22, 11, 12], "pre_close": [20.0, 20, 11, 11]}).with_columns(
        date=pl.date(2020, 1, pl.int_range(6, 10)), code=pl.lit("A")
    )
    found = compute({"change": "delta(close,1)", "mean": "ts_mean(close+1,2)"}, bars)
    assert found["change"].to_list() == [None, 2, 0, 1]
    assert found["mean"].to_list() == [None, 22, 12, 12.5]


@pytest.mark.parametrize(("first", "last"), [(0, 39), (13, 69), (22, 50)])
def test_no_bit_depends_on_the_history_loaded_or_on_later_days(bars, market, whole, first, last):
    part = Market({"bars": bars}, market.dates[first].item(), market.dates[last].item())
    columns = market.columns_of(part.codes)
    for formula, found, expected in zip(FORMULAS, values_of(FORMULAS, part), whole, strict=True):
        warm_up = lookback(formula)
        np.testing.assert_array_equal(
            found[warm_up:], expected[first + warm_up : last + 1, columns], formula.text
        )


@pytest.mark.parametrize("rows", [[69], [0], [], [3, 23, 43, 63], [5, 6, 30, 37, 38, 61]])
def test_no_bit_depends_on_the_other_rows(market, whole, rows):
    np.testing.assert_array_equal(values_of(FORMULAS, market, np.array(rows, int)), whole[:, rows])


def test_no_bit_depends_on_the_other_formulas_or_on_block_sizes(market, whole, monkeypatch):
    monkeypatch.setattr(engine, "_CELLS_PER_BLOCK", 50)
    monkeypatch.setattr(rights, "_CELLS_OF_STRIPS", 200)
    for formula, expected in zip(FORMULAS[:60], whole, strict=False):
        np.testing.assert_array_equal(values_of([formula], market)[0], expected, formula.text)


def test_values_are_never_infinite(whole):
    assert not np.isinf(whole).any()


@pytest.mark.parametrize("rows", [[3, 2], [-1], [70]])
def test_bad_rows_are_refused(market, rows):
    with pytest.raises((ValueError, IndexError)):
        values_of(FORMULAS[:1], market, np.array(rows))
