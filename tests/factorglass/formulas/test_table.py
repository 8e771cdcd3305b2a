import polars as pl
import pytest
from polars.testing import assert_frame_equal

from factorglass.errors import InputError, SettingsError
from factorglass.formulas import compute, engine

FORMULAS = ["ts_corr(high,low,20)", "rank(delta(close,3))", "turn"]


def test_columns_are_named_as_written_and_rows_keep_their_order(bars):
    found = compute(FORMULAS, bars)
    assert found.columns == ["date", "code", *FORMULAS]
    assert_frame_equal(found[:, :2], bars[:, :2])
    assert found["turn"].equals(100 * bars["volume"] / bars["float_shares"])
    assert found[FORMULAS[0]][0] is None


def test_row_order_threads_and_frame_library_change_nothing(bars, monkeypatch):
    expected = compute(FORMULAS, bars, threads=1)
    monkeypatch.setattr(engine, "_CELLS_PER_BLOCK", 50)
    shuffled = bars.sample(fraction=1, shuffle=True, seed=0)
    for frame in (
        shuffled,
        shuffled.lazy(),
        shuffled.to_pandas(),
        shuffled.to_pandas().set_index(["date", "code"]),
    ):
        assert_frame_equal(
            compute(FORMULAS, frame, threads=3).sort("date", "code"), expected, check_exact=True
        )


def test_days_without_trades_are_gaps_and_codes_may_be_numbers():
    bars = pl.DataFrame({"code": [2, 2, 2, 10], "close": [1, 2, 3, 4], "volume": [5, 0, 5, 0]}).with_columns(
        date=pl.date(2020, 1, pl.Series([6, 7, 8, 8]))
    )
    found = compute({"a": "close", "b": "delay(close,2)", "c": "ts_sum(close,2)"}, bars)
    assert found.drop("date").rows() == [
        (2, 1, None, None),
        (2, None, None, None),
        (2, 3, 1, None),
        (10, None, None, None),
    ]


def test_nothing_to_compute(bars):
    assert compute("rank(close)", bars.clear()).schema["rank(close)"] == pl.Float64
    assert compute([], bars).columns == ["date", "code"]
    assert compute(FORMULAS[:2], bars.with_columns(volume=0))[FORMULAS[1]].is_null().all()


@pytest.mark.parametrize(
    ("spoil", "problem"),
    [
        (lambda bars: bars.drop("float_shares"), "`turn` needs bars.float_shares"),
        (lambda bars: bars.drop("code"), "no column 'code'"),
        (lambda bars: pl.concat([bars, bars[:1]]), "600000.SH has more than one bar on 2020-01-01"),
        (lambda bars: bars.with_columns(close=pl.lit("1")), "must hold numbers"),
        (lambda bars: bars.with_columns(adj_factor=0), "must be positive"),
        (lambda bars: bars.with_columns(pl.col("date").shift()), "no date"),
    ],
)
def test_bad_bars_are_refused(bars, spoil, problem):
    with pytest.raises(InputError, match=problem):
        compute(FORMULAS, spoil(bars))


def test_no_return_is_made_from_a_negative_close():
    bars = pl.DataFrame({"code": "A", "close": [0.15, -0.05, 0.1], "day": [6, 7, 8]})
    with pytest.raises(InputError, match=r"A on 2020-01-07.*dividends"):
        compute("return1", bars.with_columns(date=pl.date(2020, 1, "day")))


def test_threads_must_be_positive(bars):
    with pytest.raises(SettingsError, match="threads"):
        compute(FORMULAS, bars, threads=-1)
