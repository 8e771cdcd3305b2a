import numpy as np
import pandas as pd
import polars as pl
import pytest

from factorglass.evaluation import evaluate_dates, layer_returns
from factorglass.evaluation.layers import assign_layers
from factorglass.kernels.cross_section import average_ranks


def test_ties_share_a_layer_and_empty_layers_are_reported(grid):
    returns = [np.arange(10) / 100]
    frame = grid(x=[[0] * 8 + [1] * 2], label=returns, holding_return=returns)
    for rows in (frame, frame.reverse()):
        found = layer_returns(rows, ["x"])
        assert found["stocks"].to_list() == [8, 0, 0, 0, 2]
        assert found["gross_return"].to_list() == pytest.approx([0.035, None, None, None, 0.085])


def test_a_single_stock_has_no_spread(grid):
    tables = evaluate_dates(grid(x=[[1.0]], label=[[0.1]], holding_return=[[0.1]]), ["x"])
    assert tables["layers"]["stocks"].to_list() == [1, 0, 0, 0, 0]
    assert tables["layer_spread"]["net_return"].to_list() == [None]


@pytest.mark.parametrize("stocks", range(60, 67))
def test_layers_are_the_bins_of_qcut(stocks):
    values = np.random.default_rng(stocks).normal(size=stocks).round(1)
    found = assign_layers(average_ranks(values[None]), 5)[0]
    np.testing.assert_array_equal(found, pd.qcut(values, 5, labels=False) + 1)


def test_costs_follow_drifted_weights(grid):
    returns = [[0, 0, 0.5, -0.5], [0, 0, 0.1, 0.1], [0, 0, 0, 0]]
    frame = grid(x=[[1, 2, 3, 4], [1, 2, 3, 4], [1, 3, 2, 4]], label=returns, holding_return=returns)
    tables = evaluate_dates(frame, ["x"], layers=2, cost=0.01)
    top = tables["layers"].filter(layer=2)
    assert top["traded"].to_list() == pytest.approx([1, 0.5, 1])
    assert top["turnover"].to_list() == [None, 0, 0.5]
    assert top["net_return"].to_list() == pytest.approx([-0.01, 0.095, -0.01])
    assert tables["layer_spread"]["net_return"].to_list() == pytest.approx([-0.02, 0.095, -0.02])


def test_an_untradable_stock_is_neither_bought_nor_sold(grid):
    returns = [[0, 0, 0, 0], [0.1, 0, 0, -0.1]]
    tradable = [[True] * 4, [False, True, True, False]]
    frame = grid(x=[[1, 2, 3, 4], [4, 2, 3, 1]], label=returns, holding_return=returns, tradable=tradable)
    second = layer_returns(frame, ["x"], layers=2).tail(2)
    assert second["gross_return"].to_list() == pytest.approx([0.05, -0.05])
    assert second["traded"].to_list() == pytest.approx([0, 0])


def test_a_missing_return_moves_no_stock_and_is_counted(grid):
    returns = [[0.1, 0.2, 0.3, np.nan]]
    found = layer_returns(grid(x=[[1, 2, 3, 4]], label=returns, holding_return=returns), ["x"], layers=2)
    assert found.select("stocks", "unpriced").rows() == [(2, 0), (2, 1)]
    assert found["gross_return"].to_list() == pytest.approx([0.15, 0.3])


def test_equals_a_plain_simulation(panel):
    found = layer_returns(panel, ["gappy"]).filter(pl.col("gross_return").is_not_null(), layer=5)
    held = pd.Series(dtype=float)
    for row in found.iter_rows(named=True):
        day = panel.filter(date=row["date"]).to_pandas().set_index("code")
        stuck = held[held.index.isin(day.index[~day["tradable"]])]
        bought = day.index[(pd.qcut(day["gappy"], 5, labels=False) == 4) & day["tradable"]]
        weights = pd.concat([stuck, pd.Series((1 - stuck.sum()) / len(bought), bought)])
        returns = day["holding_return"][weights.index]
        gross = (weights * returns).sum() / weights[returns.notna()].sum()
        universe = day.dropna(subset="gappy").query("tradable")["holding_return"].mean()
        traded = weights.sub(held, fill_value=0).abs().sum()
        assert (row["gross_return"], row["traded"], row["universe_return"]) == pytest.approx(
            (gross, traded, universe)
        )
        held = weights * (1 + returns.fillna(gross)) / (1 + gross)
    assert len(found) == 11


def test_a_stock_that_comes_back_untradable_is_not_held_again(grid):
    returns = [[0, 0, 0, 0], [0, 0, 0, 0], [0, 0, 0.1, 0.5]]
    tradable = [[True] * 4, [True] * 4, [True, True, True, False]]
    frame = grid(x=[[1, 2, 3, 4]] * 3, label=returns, holding_return=returns, tradable=tradable)
    away = (pl.col("x") == 4) & (pl.col("date").rank("dense") == 2)
    assert layer_returns(frame.filter(~away), ["x"], layers=2)["gross_return"][-1] == pytest.approx(0.1)
