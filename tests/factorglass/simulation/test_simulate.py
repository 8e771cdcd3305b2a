from datetime import date

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from factorglass.errors import SettingsError
from factorglass.market.industry import LEVELS, with_sectors
from factorglass.market.limits import limit_prices, locked
from factorglass.market.market import Market
from factorglass.market.tables import INPUT_TABLES, legal_deadline
from factorglass.simulation import is_simulated, simulate_exposures, simulate_market
from schemas.inputs import validate_input


@pytest.fixture(scope="module")
def simulation():
    return simulate_market()


def with_factors(tables):
    """The planted factors, worked out from the published tables alone, and the returns that follow."""
    profit, quarter = pl.col("net_profit"), pl.col("period_end").dt.quarter()
    statements = (
        tables["statements"]
        .unique(["code", "period_end"], keep="first", maintain_order=True)
        .with_columns(single=pl.when(quarter == 1).then(profit).otherwise(profit.diff()))
        .with_columns(trailing=pl.col("single").rolling_sum(4).over("code"))
        .sort("announce_date")
    )
    price, turn = pl.col("close") * pl.col("adj_factor"), pl.col("volume") / pl.col("float_shares")
    value = pl.col("close") * pl.col("float_shares")
    columns = {
        "wp.lagretn": price / price.shift(20),
        "wp.size": value,
        "wp.EP": pl.col("trailing") / value,
        "wp.cash": pl.col("money") / pl.col("total_assets"),
        "ts_corr(close,turn,20)": pl.rolling_corr(price, turn, window_size=20),
        "ts_sum(turn,10)": turn.rolling_sum(10),
        "next_day": (pl.col("close") / pl.col("open") - 1).shift(-1),
        "next_month": price.shift(-20) / price - 1,
    }
    bars = tables["bars"].join_asof(
        statements, left_on="date", right_on="announce_date", by="code", check_sortedness=False
    )
    frame = bars.select("date", "code", **{name: column.over("code") for name, column in columns.items()})
    return with_sectors(frame.fill_nan(None), tables)


def slopes(frame, effects, label):
    """Each effect's coefficient in one pooled regression of the label, less its daily mean."""
    terms = {}
    for name, effect in effects.items():
        z = (((pl.col(name).rank() - 0.5) / pl.col(name).count() - 0.5) * 12**0.5).over("date")
        if effect.shape != "sector":
            terms[name] = z if effect.shape == "linear" else (z**2 - 1) / 0.8**0.5
    rows = frame.select(y=pl.col(label) - pl.col(label).mean().over("date"), **terms).drop_nulls().to_numpy()
    return dict(zip(terms, np.linalg.lstsq(rows[:, 1:], rows[:, 0])[0], strict=True))


def sector_f_ratio(frame, level, parent):
    """Variance between a day's sectors, within those of the level above, over that between their stocks."""
    y, group, above = pl.col("next_day"), ("date", level), ("date", *parent)
    rows = frame.drop_nulls(["next_day", level])
    between = rows.select(((y.mean().over(group) - y.mean().over(above)) ** 2).sum()).item()
    within = rows.select(((y - y.mean().over(group)) ** 2).sum()).item()
    groups = rows.n_unique(group)
    return between / (groups - rows.n_unique(above)) / (within / (len(rows) - groups))


def test_every_table_has_every_column_and_keeps_its_contract(simulation):
    assert simulation.tables.keys() == INPUT_TABLES.keys() - {"exposures"}
    for name, rows in simulation.tables.items():
        assert dict(rows.schema) == INPUT_TABLES[name].columns
        validate_input(name, rows)
    validate_input("exposures", simulate_exposures().tables["exposures"])


def test_the_seed_decides_everything():
    first, again, other = (simulate_market(stocks=20, days=60, seed=seed).tables for seed in (1, 1, 2))
    for name, rows in first.items():
        assert_frame_equal(rows, again[name], check_exact=True)
    assert not first["bars"].equals(other["bars"])


def test_planted_effects_have_their_stated_size_and_last_a_month():
    simulation = simulate_market(formula_effects=True)
    frame = with_factors(simulation.tables)
    daily, monthly = (slopes(frame, simulation.planted, label) for label in ("next_day", "next_month"))
    assert len(daily) == 6
    for name, slope in daily.items():
        assert slope == pytest.approx(simulation.planted[name].size, abs=4e-4)
        assert monthly[name] / simulation.planted[name].size > 3
    for depth, level in enumerate(LEVELS):
        assert sector_f_ratio(frame, level, LEVELS[:depth]) > 1.25


def test_without_signal_nothing_is_explained(simulation):
    noise = simulate_market(signal=0)
    frame = with_factors(noise.tables)
    assert noise.planted == {}
    assert np.abs(list(slopes(frame, simulation.planted, "next_day").values())).max() < 2e-4
    for depth, level in enumerate(LEVELS):
        assert sector_f_ratio(frame, level, LEVELS[:depth]) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("start", [date(2020, 6, 1), date(2026, 4, 1)])
def test_prices_are_whole_fen_within_the_limits_that_the_rules_give(start):
    tables = simulate_market(stocks=150, days=120, start=start).tables
    prices = tables["bars"].select("open", "high", "low", "close", "pre_close").to_numpy()
    np.testing.assert_array_equal(prices, prices.round(2))
    given, ruled = Market(tables), Market(tables | {"bars": tables["bars"].drop("limit_up", "limit_down")})
    np.testing.assert_array_equal(limit_prices(given), limit_prices(ruled))
    down, up = limit_prices(ruled)
    assert not ((given.bar("high") > up) | (given.bar("low") < down)).any()
    assert not ((given.vwap > given.bar("high") + 1e-6) | (given.vwap < given.bar("low") - 1e-6)).any()
    assert all(side.any() for side in locked(given))


def test_the_awkward_cases_all_occur(simulation):
    tables, market = simulation.tables, Market(simulation.tables)
    stocks, statements = tables["stocks"], tables["statements"]
    assert (market.traded[:-1] & ~market.traded[1:])[:, market.traded[-1]].any()
    assert (market.adjustment > 1.4).any()
    assert ((market.adjustment > 1) & (market.adjustment < 1.05)).sum() > 100
    assert (stocks["list_date"] > date(2021, 1, 4)).any()
    assert (market.is_st.any(axis=0) & ~market.is_st.all(axis=0)).any()
    assert len(stocks) > tables["industry"]["code"].n_unique() < len(tables["industry"])
    assert np.busday_count(market.dates[0], market.dates[-1]) > len(market.dates)
    assert statements["period_end"].min() == date(2019, 3, 31)
    assert statements.select("code", "period_end").is_duplicated().any()
    assert 0 < statements["inventory"].null_count() < len(statements) / 10
    first = statements.group_by("code", "period_end").agg(pl.col("announce_date").min())
    assert first.filter(pl.col("announce_date") > legal_deadline(pl.col("period_end"))).is_empty()


def test_a_delisted_stock_loses_and_then_stops(simulation):
    gone = simulation.tables["bars"].join(simulation.tables["stocks"].drop_nulls("delist_date"), on="code")
    assert (gone["date"] < gone["delist_date"]).all()
    last_days = (
        gone.sort("date").group_by("code").agg((pl.col("close") / pl.col("pre_close")).tail(4).product())
    )
    assert len(last_days) > 3
    assert last_days["close"].max() < 0.85


def test_indices_follow_their_weights(simulation):
    market, index = Market(simulation.tables), simulation.tables["index"]
    assert index["index_code"].n_unique() == 3
    for (code, day), members in simulation.tables["index_weights"].group_by("index_code", "date"):
        row, columns = market.rows_of(np.datetime64(day)), market.columns_of(members["code"])
        closes = index.filter(index_code=code)["close"].to_numpy()[row : row + 12]
        growth = market.price[row : row + 12, columns] / market.price[row, columns]
        np.testing.assert_allclose(growth @ members["weight"].to_numpy(), closes / closes[0])


def test_everything_says_that_it_is_simulated(simulation, tmp_path):
    tables = simulation.tables
    texts = [tables["stocks"]["name"], *tables["reports"]["broker", "title"], *tables["industry"][LEVELS]]
    assert all(text.str.starts_with("Simulated").all() for text in texts)
    simulation.write(tmp_path / "new")
    simulation.write(tmp_path / "new")
    files = {path.stem: path for path in (tmp_path / "new").iterdir()}
    assert files.keys() == tables.keys()
    assert all("factorglass.simulated" in pl.read_parquet_metadata(path) for path in files.values())
    assert is_simulated({name: pl.scan_parquet(path) for name, path in files.items()})
    assert is_simulated(simulate_exposures(stocks=10, months=2).tables)
    assert not is_simulated({"stocks": pl.DataFrame({"code": ["1", "2"], "name": ["某公司", None]})})
    assert not is_simulated({"bars": tables["bars"]})


def test_real_files_are_never_overwritten(simulation, tmp_path):
    pl.DataFrame({"code": ["mine"]}).write_parquet(tmp_path / "index.parquet")
    with pytest.raises(SettingsError, match="not simulated"):
        simulation.write(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["index.parquet"]


@pytest.mark.parametrize("signal", [0, 1])
def test_the_panel_has_its_planted_effects(signal):
    effects, panel = simulate_exposures().planted, simulate_exposures(signal=signal).tables["exposures"]
    assert panel.shape == (300 * 60, 13)
    assert panel.filter(pl.col("forward_return").is_null())["date"].unique().to_list() == [date(2020, 12, 31)]
    expected = {name: signal * effect.size for name, effect in effects.items()}
    assert slopes(panel, effects, "forward_return") == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize("seed", range(10))
def test_the_smallest_markets_work(seed):
    tables = simulate_market(stocks=10, days=2 + seed, seed=seed, formula_effects=True).tables
    assert tables["bars"]["date"].n_unique() == 2 + seed


@pytest.mark.parametrize(
    "setting", [{"stocks": 3}, {"stocks": 10**7}, {"days": 0}, {"signal": float("nan")}, {"seed": -1}]
)
def test_impossible_settings_are_refused(setting):
    with pytest.raises(SettingsError, match=next(iter(setting))):
        simulate_market(**setting)
