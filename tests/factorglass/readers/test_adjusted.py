import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from factorglass.errors import InputError
from factorglass.market.limits import limit_prices, locked
from factorglass.market.market import Market
from factorglass.readers import read_inputs

PRICES = pl.col("open", "high", "low", "close")
PRICE_NAMES = ("open", "high", "low", "close", "pre_close")


@pytest.mark.parametrize("base", [0, -1], ids=["backward", "forward"])
def test_traded_prices_are_recovered_to_the_tick(read, raw, scaled, base):
    assert_frame_equal(read(scaled(base, 6)), raw, check_exact=True)


def test_two_decimals_keep_returns_and_estimate_prices(read, raw, scaled, returns):
    adjusted = scaled(-1, 2).drop("pre_close")
    bars = read(adjusted)
    np.testing.assert_allclose(returns(bars), returns(adjusted), atol=1.1e-4)
    np.testing.assert_allclose(bars["close"], raw["close"], rtol=0.015)


SUBTRACTING = [{"table": "bars", "needs": ["close"], "prices": "dividends_subtracted"}]


@pytest.fixture(scope="module")
def kinds(history, raw, scaled):
    """The same bars under every kind of adjustment, with the vendors to read them by."""

    def subtracted(paid_since):
        prices = PRICES * history["slope"] - history["shift"] - paid_since
        return raw.drop("pre_close").with_columns(prices.round(2))

    odd_amounts = raw["amount"].clone().scatter([0, 70, 130, 131, 132, 210], 9e7)
    late = scaled(-1, 2).slice(150).drop("pre_close")
    return {
        "forward": (scaled(-1, 4), ()),
        "forward, two decimals": (scaled(-1, 2).drop("pre_close"), ()),
        "forward, small dividend": (late, ()),
        "backward": (scaled(0, 6), ()),
        "backward, two decimals": (scaled(0, 2).drop("pre_close"), ()),
        "backward, tenfold": (scaled(0, 9).with_columns((pl.col(*PRICE_NAMES) * 4.85).round(4)), ()),
        "no range": (scaled(-1, 2).drop("open", "high", "low"), ()),
        "multiplied": (scaled(0, 4).with_columns(history["adj_factor"]), ()),
        "subtracted": (subtracted(5), SUBTRACTING),
        "subtracted, unknown vendor": (subtracted(5), ()),
        "subtracted, nothing paid since": (subtracted(0), SUBTRACTING),
        "raw, odd amounts": (raw.drop("pre_close").with_columns(odd_amounts), ()),
        "raw, in lots": (raw.with_columns(pl.col("volume") / 100), ()),
        "raw, float32": (raw.cast({"open": pl.Float32}).rename({"code": "ticker"}), ()),
    }


@pytest.mark.parametrize("days", [1, 12, 61, 152, 241])
def test_no_value_depends_on_later_days(read, kinds, days):
    for kind, (bars, vendors) in kinds.items():
        whole, cut = (read(rows, "bars.parquet", vendors) for rows in (bars, bars.head(days)))
        both = pl.concat([whole.head(days), cut], how="diagonal")
        assert both[: cut.height].equals(both[cut.height :]), kind


def test_stocks_are_recovered_each_by_itself(read, kinds, monkeypatch):
    monkeypatch.setattr("factorglass.readers.adjusted._BATCH_ROWS", 500)
    names = ("forward, two decimals", "backward, two decimals", "subtracted, unknown vendor")
    stocks = [kinds[name][0].with_columns(code=pl.lit(f"60000{n}.SH")) for n, name in enumerate(names)]
    alone = pl.concat([read(bars) for bars in stocks], how="diagonal").sort("date", "code")
    assert_frame_equal(read(pl.concat(stocks)), alone)


def test_subtracted_dividends_are_put_back(read, kinds, raw, returns):
    adjusted, vendors = kinds["subtracted"]
    assert np.abs(returns(adjusted) - returns(raw)).max() > 0.02
    bars = read(adjusted, vendors=vendors)
    np.testing.assert_allclose(returns(bars), returns(raw), atol=0.01)
    np.testing.assert_allclose(returns(bars)[20:], returns(raw)[20:], atol=0.003)
    np.testing.assert_allclose(bars["close"], raw["close"], rtol=0.01)
    # An unknown vendor's prices are taken as scaled until a fall shows otherwise.
    np.testing.assert_allclose(returns(read(adjusted))[20:], returns(raw)[20:], atol=0.003)


def test_estimated_prices_have_no_limit_price_but_are_still_locked(read, raw):
    last = raw.row(99, named=True)
    limit = round(last["close"] * 1.1, 2)
    day = raw[100].with_columns(**dict.fromkeys(("open", "high", "low", "close"), limit), volume=1e6)
    traded = pl.concat([raw.head(100), day.with_columns(amount=1e6 * limit)]).drop("pre_close")
    market = Market({"bars": read(traded.with_columns((PRICES * 0.137).round(2)))})
    assert market.bar("estimated").all()
    assert np.isnan(limit_prices(market)).all()
    at_lower, at_upper = locked(market)
    assert not at_lower.any()
    assert np.flatnonzero(at_upper).tolist() == [100]


def test_traded_prices_clear_the_mark_of_estimates(ingest, store, raw, scaled):
    ingest(scaled(-1, 2).head(100))
    ingest(raw.head(60))
    assert store["bars"]["estimated"].to_list() == [None] * 60 + [True] * 40
    ingest(scaled(-1, 2).head(100))
    assert store["bars"]["estimated"].sum() == 40


def test_a_negative_adjusted_close_is_refused(read):
    content = "code,date,close\n1,2024-01-02,0.15\n1,2024-01-03,-0.05\n1,2024-01-04,0.10\n"
    with pytest.raises(InputError, match=r"-0.05 for 000001.SZ on 2024-01-03.*subtracting dividends"):
        read(content)


def test_raw_and_adjusted_files_mix_in_one_folder(save, tmp_path, raw, scaled):
    save("a.csv", scaled(-1, 6).head(130))
    save("b.csv", raw.slice(100, 100))
    save("c.csv", scaled(0, 6).slice(200))
    assert_frame_equal(read_inputs([tmp_path]).tables["bars"], raw, check_exact=True)


def test_adjusted_prices_give_raw_ones_their_returns(save, tmp_path, raw, scaled, returns):
    save("raw.csv", raw.drop("pre_close"))
    save("hfq.csv", scaled(0, 2).drop("pre_close"))
    bars = read_inputs([tmp_path]).tables["bars"]
    assert bars["close"].equals(raw["close"])
    np.testing.assert_allclose(returns(bars), returns(raw), atol=6e-4)


def test_without_amounts_market_values_are_unavailable(save, raw, scaled, returns):
    reading = read_inputs([save("qfq.csv", scaled(-1, 6).drop("amount").with_columns(total_shares=1e9))])
    assert "total_shares" not in reading.tables["bars"]
    assert reading.tables["bars"]["estimated"].all()
    assert "unavailable" in " ".join(reading.notes)
    np.testing.assert_allclose(returns(reading.tables["bars"]), returns(raw), atol=1.1e-4)


def test_prices_that_come_multiplied_by_their_factor(read, history, raw, scaled):
    bars = read(scaled(0, 8).with_columns(history["adj_factor"]))
    assert_frame_equal(bars.drop("adj_factor"), raw)


@pytest.mark.parametrize(("shares", "yuan"), [(100, 1), (100, 1e3), (1, 1e4), (1, 1e6)])
@pytest.mark.parametrize("forward", [False, True])
def test_units_are_checked_against_the_range(read, raw, scaled, shares, yuan, forward):
    bars = (scaled(-1, 6) if forward else raw).with_columns(
        pl.col("volume") / shares, pl.col("amount") / yuan
    )
    assert_frame_equal(read(bars), raw)


def test_amounts_that_follow_no_price_are_refused(read, raw):
    with pytest.raises(InputError, match=r"row 2: amount over volume is .* for 600000.SH on 2023-01-02"):
        read(raw.with_columns(pl.col("amount").shuffle(0)))


def test_a_vendors_rare_bad_open_is_blanked(read, raw):
    bars = read(raw.with_columns(raw["open"].clone().scatter(7, 1.0)).rename({"code": "ticker"}))
    assert bars["open"].is_null().arg_true().to_list() == [7]
    assert bars["close"].equals(raw["close"])


def test_one_odd_amount_changes_no_price(save, raw):
    bars = raw.with_columns(raw["amount"].clone().scatter(7, 1e9))
    reading = read_inputs([save("bars.csv", bars)])
    assert_frame_equal(reading.tables["bars"], bars)
    assert "outside the day's range; kept as given: 1 row" in reading.notes[-1]


@pytest.mark.parametrize("unit", [1, 100])
def test_a_change_in_percent_or_as_a_fraction_gives_pre_close(read, raw, unit):
    change = ((pl.col("close") / pl.col("pre_close") - 1).round(4) * unit).alias("涨跌幅")
    assert_frame_equal(read(raw.with_columns(change).drop("pre_close")), raw)
