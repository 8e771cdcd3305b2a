from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import spearmanr

from factorglass.errors import InputError, SettingsError
from factorglass.factors.catalogue import FACTORS, choose_factors
from factorglass.factors.compute import compute_factors
from factorglass.market.market import Market
from factorglass.market.tables import INPUT_TABLES, known_by

EVERY_FACTOR = list(FACTORS.values())
START = date(2016, 6, 1)


def every_row(factors, market):
    return compute_factors(factors, market, np.arange(len(market.dates)))


@pytest.fixture(scope="module")
def whole(awkward_tables):
    market = Market(awkward_tables, START)
    return market, every_row(EVERY_FACTOR, market)


# Before both late listings; a month's last session, with holidays to come; mid-suspension in results season.
@pytest.mark.parametrize("day", [date(2017, 2, 15), date(2018, 9, 28), date(2019, 4, 22), date(2019, 10, 31)])
def test_cutting_off_the_future_changes_no_bit(awkward_tables, whole, day):
    market, expected = whole
    cut = Market({name: rows.collect() for name, rows in known_by(awkward_tables, day).items()}, START)
    assert len(cut.codes) < len(market.codes)
    kept = market.columns_of(cut.codes)
    for name, values in every_row(EVERY_FACTOR, cut).items():
        past = expected[name][: len(cut.dates)]
        assert_array_equal(values, past[:, kept], err_msg=name)
        assert np.isnan(np.delete(past, kept, axis=1)).all(), name


@pytest.mark.parametrize("rows", [[0], [700], [3, 255, 256, 900], range(19, 950, 21), []])
def test_a_row_is_the_same_whichever_others_are_asked_for(whole, rows):
    market, expected = whole
    rows = np.array(rows, dtype=np.int64)
    for name, values in compute_factors(EVERY_FACTOR, market, rows).items():
        assert_array_equal(values, expected[name][rows], err_msg=name)


def test_row_order_and_threads_change_nothing(awkward_tables, whole):
    shuffled = {name: rows.sample(fraction=1, shuffle=True, seed=0) for name, rows in awkward_tables.items()}
    market, rows = Market(shuffled, START), np.array([400, 800])
    with ThreadPoolExecutor(3) as pool:
        for result in pool.map(lambda i: compute_factors(EVERY_FACTOR[i::3], market, rows), range(3)):
            for name, values in result.items():
                assert_array_equal(values, whole[1][name][rows], err_msg=name)


def test_the_stated_history_is_enough(awkward_tables, price_and_report_factors):
    market, row = Market(awkward_tables), 1390
    expected = compute_factors(price_and_report_factors, market, np.array([row]))
    for history in {factor.history for factor in price_and_report_factors}:
        short = Market(awkward_tables, market.dates[row - history].item())
        factors = [factor for factor in price_and_report_factors if factor.history == history]
        for name, values in compute_factors(factors, short, np.array([history])).items():
            # RSI is a ratio of two decaying means, so a long halt doesn't make it forget its start.
            tolerance = 1e-3 if name == "ht.RSI" else 1e-7
            assert_allclose(values, expected[name], rtol=tolerance, atol=1e-9, err_msg=name)


def test_the_stated_inputs_are_enough(awkward_tables, price_and_report_factors):
    optional = {"bars.adj_factor", "bars.is_st", "statements.rd_exp", "statements.announce_date"}
    optional |= {"bars.limit_up", "bars.limit_down", "holders.announce_date"}
    rows, start = np.array([300]), date(2018, 6, 1)
    expected = compute_factors(price_and_report_factors, Market(awkward_tables, start), rows)
    for inputs in {factor.inputs for factor in price_and_report_factors}:
        tables = {}
        for table in {"bars", *(column.split(".")[0] for column in inputs)}:
            required, columns = INPUT_TABLES[table].required, awkward_tables[table].columns
            kept = [c for c in columns if c in required or f"{table}.{c}" in optional.union(inputs)]
            tables[table] = awkward_tables[table].select(kept)
        factors = [factor for factor in price_and_report_factors if factor.inputs == inputs]
        for name, values in compute_factors(factors, Market(tables, start), rows).items():
            assert_array_equal(values, expected[name], err_msg=name)


def test_empty_side_tables_give_gaps_not_errors(awkward_tables, price_and_report_factors):
    tables = {name: rows if name == "bars" else rows.clear() for name, rows in awkward_tables.items()}
    values = compute_factors(price_and_report_factors, Market(tables), np.array([0, 900]))
    for name in ("wp.age", "wp.ROE", "ht.HAlpha", "ht.std_FF3factor_1m", "ht.holder_avgpctchange"):
        assert np.isnan(values[name]).all(), name
    assert np.nanmax(values["wp.DP"]) == 0


def one_stock(closes, **statement):
    days = [date(2021, 5, 3) + timedelta(n) for n in range(len(closes))]
    bars = pl.DataFrame(
        {"code": "A", "date": days, "close": closes, "float_shares": 100.0, "total_shares": 200.0}
    )
    reports = pl.DataFrame({"code": "A", "period_end": [date(2019, 12, 31), date(2020, 12, 31)], **statement})
    return Market({"bars": bars, "statements": reports})


def latest(name, market):
    return compute_factors([FACTORS[name]], market, np.array([len(market.dates) - 1]))[name].item()


@pytest.mark.parametrize(
    ("name", "statement", "expected"),
    [
        ("wp.ROE", {"net_profit": -5.0, "equity": -10.0}, np.nan),
        ("wp.ROE", {"net_profit": -5.0, "equity": 10.0}, -0.5),
        ("wp.BM", {"equity": -10.0}, -0.01),
        ("ht.financial_leverage", {"total_assets": 5.0, "equity": 0.0}, np.nan),
        ("wp.CR", {"current_assets": 5.0, "current_liab": 0.0}, np.nan),
        ("wp.CRG", {"current_assets": 5.0, "current_liab": [0.0, 1.0]}, np.nan),
        ("wp.SG", {"revenue": [0.0, 4.0]}, np.nan),
        ("ht.Profit_G_q", {"net_profit": [-4.0, -1.0]}, 0.75),
        ("ht.G/PE", {"net_profit": [-1.0, -4.0]}, np.nan),
        ("ht.operationcashflowratio_q", {"ocf": -2.0, "net_profit": -1.0}, np.nan),
        ("wp.RD", {"admin_exp": 30.0}, 0.03),
    ],
)
def test_awkward_denominators(name, statement, expected):
    assert latest(name, one_stock([10.0], **statement)) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("name", ["wp.beta", "wp.skew", "wp.idskew", "wp.coskew", "ht.RSI"])
def test_a_price_that_never_moves_has_no_ratio_of_moves(name):
    assert np.isnan(latest(name, one_stock([10.0] * 260)))


def test_nothing_is_infinite(whole):
    assert not any(np.isinf(values).any() for values in whole[1].values())


def test_mistakes_are_named():
    market = one_stock([10.0, 11.0])
    with pytest.raises(InputError, match=r"wp\.turn needs bars\.volume"):
        latest("wp.turn", market)
    for rows in ([1, 0], [-1], [2]):
        with pytest.raises(SettingsError, match="must ascend"):
            compute_factors([FACTORS["wp.size"]], market, np.array(rows))


def test_real_factors_cover_the_market_and_agree_with_a_published_panel(real_data):
    day, folder = date(2017, 11, 30), real_data / "ashare"
    tables = {name: pl.scan_parquet(folder / f"{name}.parquet") for name in ("statements", "stocks", "index")}
    market = Market({"bars": pl.scan_parquet(folder / "bars"), **tables}, date(2015, 11, 1), day)
    factors, _ = choose_factors(["ht.*"], market.columns)
    white_paper, _ = choose_factors(["wp.*"], market.columns)
    assert len(white_paper) == 43
    values = compute_factors(factors + white_paper, market, np.array([len(market.dates) - 1]))
    assert min(np.isfinite(row[0, market.traded[-1]]).mean() for row in values.values()) > 0.75
    # The panel is neutralised and signed, so its ranks can only be near ours.
    panel = pl.read_parquet(real_data / "huatai70/exposures.parquet").filter(date=day).rename(str.lower)
    panel = panel.filter(market.columns_of(panel["code"]) >= 0)
    for factor in factors:
        if factor.history or factor.name in ("ht.HAlpha", "ht.beta"):
            ours = factor.direction * values[factor.name][0, market.columns_of(panel["code"])]
            theirs = panel[factor.name.removeprefix("ht.").lower()]
            # Its makers don't say how they smooth or adjust prices for these four, which agree less.
            floor = 0.4 if factor.name in ("ht.DIF", "ht.DEA", "ht.MACD", "ht.RSI") else 0.65
            assert spearmanr(ours, theirs, nan_policy="omit").statistic > floor, factor.name


def test_a_stock_whose_price_level_no_amount_proves_has_no_factor_in_yuan(awkward_tables):
    bars = awkward_tables["bars"]
    code = bars["code"][0]
    market = Market({"bars": bars.with_columns(amount=pl.when(pl.col("code") != code).then("amount"))})
    factors = [FACTORS[name] for name in ("recent.price", "ht.MACD", "ht.RSI")]
    price, macd, rsi = compute_factors(factors, market, np.array([600])).values()
    own = market.codes.index_of(code)
    assert np.isnan([price[0, own], macd[0, own]]).all() and np.isfinite(rsi[0, own])
    assert np.isfinite(price).any() and np.isfinite(macd).any()
