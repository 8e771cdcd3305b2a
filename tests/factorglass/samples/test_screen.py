from datetime import date

import polars as pl
import pytest

from factorglass.market.tables import known_by
from factorglass.samples.exposures import cross_sections
from factorglass.samples.settings import Screen, Universe

CODES = ["fine", "st", "young", "halted", "cheap", "dipped", "small", "thin", "member", "joins", "later-st"]
JUNE, JULY, AUGUST = date(2021, 6, 30), date(2021, 7, 1), date(2021, 8, 2)


@pytest.fixture(scope="module")
def inputs():
    days = pl.date_range(date(2019, 12, 1), AUGUST, eager=True).alias("date").to_frame()
    code, day = pl.col("code"), pl.col("date")
    bars = days.filter(day.dt.weekday() < 6).join(pl.DataFrame({"code": CODES}), how="cross")
    dipped = (code == "dipped") & (day == date(2021, 5, 6))
    bars = bars.filter((code != "halted") | (day.dt.weekday() % 3 == 1)).with_columns(
        close=pl.when(dipped)
        .then(2.0)
        .when(code.is_in(["cheap", "member", "joins"]))
        .then(3.0)
        .otherwise(10.0),
        amount=pl.when(code == "thin").then(1.0).otherwise(1e6),
        total_shares=pl.when(code == "small").then(1.0).otherwise(1e6),
        is_st=(code == "st") | ((code == "later-st") & (day >= JULY)),
    )
    members = {
        "index_code": "000300.SH",
        "date": [date(2021, 5, 31), JUNE, JULY],
        "code": ["cheap", "member", "joins"],
    }
    stocks = pl.DataFrame({"code": ["young", "fine"], "list_date": [date(2020, 3, 1), date(2010, 1, 1)]})
    return {"bars": bars, "stocks": stocks, "index_weights": pl.DataFrame(members)}


def universes(inputs, *dates):
    sections = cross_sections(inputs, dates, [], [], Universe(screen=Screen(top_share=0.9)))
    return [set(section.rows["code"]) for section in sections]


def test_each_rule_excludes_and_the_choice_holds_for_half_a_year(inputs):
    june, july, august = universes(inputs, JUNE, JULY, AUGUST)
    assert june == {"fine", "dipped", "later-st"}
    assert july == august == {"fine", "member", "later-st"}


def test_later_rows_change_nothing(inputs):
    assert universes(known_by(inputs, JULY), JULY) == universes(inputs, JULY, AUGUST)[:1]


def test_before_any_history_nobody_is_in(inputs):
    assert universes(inputs, date(2019, 12, 2)) == [set()]
