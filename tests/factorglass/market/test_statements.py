from datetime import date

import numpy as np
import polars as pl
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from factorglass.market.market import Market
from factorglass.market.statements import Statements

# Quarters of 10, 20, 30 and 40, then of 15 and 35.
YEAR_AND_A_HALF = [
    ("2019-03-31", "2019-04-20", 10),
    ("2019-06-30", "2019-08-20", 30),
    ("2019-09-30", "2019-10-20", 60),
    ("2019-12-31", "2020-03-20", 100),
    ("2020-03-31", "2020-04-20", 15),
    ("2020-06-30", "2020-08-20", 50),
]
AFTER_EACH = [announced for _, announced, _ in YEAR_AND_A_HALF]


def known(reports, item, days):
    """Stock A's figure on each day. B has bars and no reports; C has reports and no bars."""
    schema = {"period_end": pl.String, "announce_date": pl.String, "revenue": pl.Float64}
    rows = pl.DataFrame(reports, schema, orient="row").with_columns(pl.col(pl.String).str.to_date("%F"))
    rows = pl.concat([rows.with_columns(code=pl.lit(code)) for code in "CA"])
    bars = pl.DataFrame({"code": ["A", "B"], "date": date(2019, 1, 2), "close": 1.0})
    statements = Statements.latest(Market({"bars": bars, "statements": rows}))
    values = statements.spread(item, statements.in_force(np.array(days, dtype="datetime64[D]")))
    assert np.isnan(values[:, 1]).all()
    return values[:, 0]


@pytest.mark.parametrize(
    ("figure", "expected"),
    [
        (Statements.ttm, [nan, nan, nan, 100, 105, 120]),
        (Statements.single_quarter, [10, 20, 30, 40, 15, 35]),
        (Statements.yoy, [nan, nan, nan, nan, 0.5, 20 / 30]),
        (Statements.avg, [nan, nan, nan, nan, 12.5, 40]),
    ],
)
def test_figures_from_year_to_date_reports(figure, expected):
    assert_array_equal(known(YEAR_AND_A_HALF, lambda s: figure(s, "revenue"), AFTER_EACH), expected)


def test_a_report_counts_from_the_day_that_it_is_announced():
    days = ["2019-04-19", "2019-04-20", "2019-08-19", "2019-08-20"]
    assert_array_equal(known(YEAR_AND_A_HALF, "revenue", days), [nan, 10, 10, 30])


def test_a_restatement_counts_from_its_own_date_and_never_becomes_the_latest_period():
    reports, days = [*YEAR_AND_A_HALF, ("2019-12-31", "2020-09-10", 90)], ["2020-09-09", "2020-09-10"]
    assert_array_equal(known(reports, lambda s: s.ttm("revenue"), days), [120, 110])
    assert_array_equal(known(reports, "revenue", days), [50, 50])


def test_a_line_that_a_restatement_leaves_blank_keeps_its_value():
    reports = [*YEAR_AND_A_HALF, ("2020-06-30", "2020-09-10", None), ("2020-09-30", "2020-10-20", None)]
    assert_array_equal(known(reports, "revenue", ["2020-09-10", "2020-10-20"]), [50, nan])


def test_a_missing_annual_report_leaves_the_trailing_figure_missing():
    reports = [report for report in YEAR_AND_A_HALF if report[0] != "2019-12-31"]
    assert np.isnan(known(reports, lambda s: s.ttm("revenue"), ["2020-08-20"])).all()


def test_undated_reports_wait_for_the_legal_deadline():
    reports = [(period, None, revenue) for period, _, revenue in YEAR_AND_A_HALF]
    deadlines = np.array(["2019-04-30", "2019-08-31", "2019-10-31", "2020-04-30"], dtype="datetime64[D]")
    assert_array_equal(known(reports, "revenue", deadlines - np.timedelta64(1, "D")), [nan, 10, 30, 60])
    assert_array_equal(known(reports, "revenue", deadlines), [10, 30, 60, 15])
    assert known(reports, lambda s: s.ttm("revenue"), deadlines)[-1] == 105


def test_a_report_dated_before_its_period_ends_is_invisible():
    reports = [("2019-06-30", "2019-04-22", 30), ("2019-06-30", "2019-08-03", 30)]
    days = ["2019-04-22", "2019-07-01", "2019-08-02", "2019-08-03"]
    assert_array_equal(known(reports, "revenue", days), [nan, nan, nan, 30])


def test_records_between_quarter_ends_are_ignored():
    assert known([*YEAR_AND_A_HALF, ("2020-08-31", "2020-09-02", 7)], "revenue", ["2020-09-02"]) == [50]


@pytest.mark.parametrize("kind", [pl.Int64, pl.Float32])
def test_figures_may_be_any_kind_of_number(kind):
    bars = pl.DataFrame({"code": ["A"], "date": date(2019, 5, 6), "close": 1.0})
    rows = pl.DataFrame(
        {"code": ["A"], "period_end": date(2019, 3, 31), "revenue": pl.Series([7], dtype=kind)}
    )
    assert Statements.latest(Market({"bars": bars, "statements": rows}))["revenue"].tolist() == [7]
