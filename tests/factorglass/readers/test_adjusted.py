import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from factorglass.errors import InputError
from factorglass.readers import read_inputs

PRICES = pl.col("open", "high", "low", "close")


@pytest.mark.parametrize("base", [0, -1], ids=["backward", "forward"])
def test_traded_prices_are_recovered_to_the_tick(read, raw, scaled, base):
    assert_frame_equal(read(scaled(base, 6)), raw, check_exact=True)


def test_two_decimals_keep_returns_and_estimate_prices(read, raw, scaled, returns):
    adjusted = scaled(-1, 2).drop("pre_close")
    bars = read(adjusted)
    np.testing.assert_allclose(returns(bars), returns(adjusted), atol=1.1e-4)
    np.testing.assert_allclose(bars["close"], raw["close"], rtol=0.015)


def test_recovered_prices_ignore_later_days(read, scaled):
    assert_frame_equal(read(scaled(-1, 2).head(200)), read(scaled(-1, 2)).head(200), check_exact=True)


def test_subtracted_dividends_are_put_back(read, history, raw, returns):
    # Five more yuan have been paid out since the last day.
    adjusted = raw.drop("pre_close").with_columns((PRICES * history["slope"] - history["shift"] - 5).round(2))
    assert np.abs(returns(adjusted) - returns(raw)).max() > 0.02
    bars = read(adjusted)
    np.testing.assert_allclose(returns(bars), returns(raw), atol=0.003)
    np.testing.assert_allclose(bars["close"], raw["close"], rtol=0.015)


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
    bars = raw.with_columns(raw["amount"].clone().scatter(0, 1e9))
    reading = read_inputs([save("bars.csv", bars)])
    assert_frame_equal(reading.tables["bars"], bars)
    assert "outside the day's range; kept as given: 1 row" in reading.notes[-1]


@pytest.mark.parametrize("unit", [1, 100])
def test_a_change_in_percent_or_as_a_fraction_gives_pre_close(read, raw, unit):
    change = ((pl.col("close") / pl.col("pre_close") - 1).round(4) * unit).alias("涨跌幅")
    assert_frame_equal(read(raw.with_columns(change).drop("pre_close")), raw)
