import numpy as np
import polars as pl
import pytest

from factorglass.errors import InputError
from factorglass.market.market import Market
from factorglass.mining import MiningSettings, mining_market, prepare


def test_labels_end_by_the_mining_date_and_before_the_held_back_dates(market):
    ground = prepare(market, MiningSettings(years=1))
    assert ground.rows[-1] + 20 == len(market.dates) - 1
    assert ground.rows[ground.searched][-1] + 20 == ground.rows[ground.held_back][0]
    assert (ground.day - market.dates[ground.rows[0]].item()).days <= 365


def test_st_stocks_and_those_halted_next_day_give_no_label(market, ground):
    excluded = market.is_st[ground.rows] | ~market.traded[ground.rows + 1]
    assert market.is_st[ground.rows].any()
    assert np.isnan(ground.returns[excluded]).all()
    assert np.isfinite(ground.returns[~excluded]).mean() > 0.9


def test_closes_alone_are_enough(simulation):
    ground = prepare(
        Market({"bars": simulation.tables["bars"].select("date", "code", "close")}), MiningSettings()
    )
    assert list(ground.panel.terminals) == ["close", "return1"]
    assert ground.controls.shape[2] == 2


def test_too_little_data_is_refused(simulation, market):
    settings, bars = MiningSettings(), simulation.tables["bars"]
    with pytest.raises(InputError, match="needs 4 dates"):
        prepare(mining_market(simulation.tables, market.dates[10].item(), settings), settings)
    with pytest.raises(InputError, match="30 stocks"):
        prepare(Market({"bars": bars.filter(pl.col("code").is_in(market.codes[:20].to_list()))}), settings)
