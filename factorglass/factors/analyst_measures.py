"""The calculations behind the analyst factors. Public functions give shape (rows, stocks)."""

from dataclasses import replace

import numpy as np

from factorglass.arrays import Floats
from factorglass.factors.analyst_windows import (
    Moments,
    Window,
    forecast_year,
    latest_quarter,
    moments_of,
    notice_day,
    window,
)
from factorglass.factors.definition import FactorData, shared
from factorglass.factors.fundamentals import reported
from factorglass.market.statements import Statements, growth, positive, ratio

CONSENSUS_DAYS, RATING_DAYS, REACTION_DAYS = 90, 180, 30
MIN_BROKERS_FOR_DISPERSION = 3


def _spread(data: FactorData, values: Floats) -> Floats:
    return moments_of(data).spread(values)


def _opinions(data: FactorData, item: str, at: Moments) -> Window:
    """Each broker's current value."""
    return window(data, item, at, RATING_DAYS if item == "rating" else CONSENSUS_DAYS, latest=True)


def _reports(data: FactorData, item: str, days: int) -> Window:
    return window(data, item, moments_of(data), days, latest=False)


@shared
def _consensus(data: FactorData, item: str, days_ago: int) -> Floats:
    return _opinions(data, item, moments_of(data).before(days_ago)).mean()


def consensus(data: FactorData, item: str) -> Floats:
    return _spread(data, _consensus(data, item, 0))


def consensus_change(data: FactorData, item: str, days: int) -> Floats:
    return _spread(data, growth(_consensus(data, item, 0), _consensus(data, item, days)))


def _profit_or_eps(by_profit: Floats, by_eps: Floats) -> Floats:
    """The two are never averaged together: without share counts, nothing converts one to the other."""
    return np.where(np.isnan(by_profit), by_eps, by_profit)


def earnings_change(data: FactorData, days: int) -> Floats:
    return _profit_or_eps(consensus_change(data, "profit", days), consensus_change(data, "eps", days))


def _dispersion(data: FactorData, item: str) -> Floats:
    forecasts, mean = _opinions(data, item, moments_of(data)), _consensus(data, item, 0)
    brokers, squares = forecasts.total(), forecasts.total((forecasts["value"] - mean[forecasts.moment]) ** 2)
    variance = ratio(squares, np.where(brokers >= MIN_BROKERS_FOR_DISPERSION, brokers - 1, 0))
    return ratio(np.sqrt(variance), np.abs(mean))


def earnings_dispersion(data: FactorData) -> Floats:
    return _spread(data, _profit_or_eps(_dispersion(data, "profit"), _dispersion(data, "eps")))


def expected_growth(data: FactorData, item: str, line: str) -> Floats:
    """The consensus over the statements' `line` in the annual report of the year before."""
    last_annual = reported(data, lambda s: s.earlier((s.quarter + 1) % 4)[line])
    is_year_before = (latest_quarter(data) + 1) // 4 == forecast_year(data)
    return growth(consensus(data, item), np.where(is_year_before, last_annual, np.nan))


def expected_roe(data: FactorData) -> Floats:
    return consensus(data, "profit") / positive(reported(data, "equity"))


def _eve_of_notice(data: FactorData) -> Moments:
    """Without a notice this is day -1, on which no report counts."""
    now = moments_of(data)
    return replace(now, day=np.nan_to_num(now.pick(notice_day(data))).astype(np.int64) - 1)


def _opening_equity(statements: Statements) -> Floats:
    return positive(statements.earlier(1)["equity"])


@shared
def roe_expected_before_notice(data: FactorData) -> Floats:
    """The year's consensus less the quarters then published, shared evenly among the quarters left."""
    eve, quarter = _eve_of_notice(data), latest_quarter(data)
    year = np.nan_to_num(eve.pick(quarter)).astype(np.int64) // 4
    full_year = _spread(data, _opinions(data, "profit", replace(eve, year=year)).mean())
    published = reported(data, lambda s: np.where(s.quarter % 4 == 0, 0.0, s.earlier(1)["net_profit"]))
    return (full_year - published) / (4 - quarter % 4) / reported(data, _opening_equity)


def roe_surprise(data: FactorData) -> Floats:
    actual = reported(data, lambda s: s.single_quarter("net_profit") / _opening_equity(s))
    return actual - roe_expected_before_notice(data)


def roe_change_over_notice(data: FactorData) -> Floats:
    now, eve = moments_of(data), _eve_of_notice(data)
    later = _opinions(data, "profit", replace(now, day=np.minimum(now.day, eve.day + 1 + REACTION_DAYS)))
    change = later.where(later["day"] > eve.day[later.moment]).mean() - _opinions(data, "profit", eve).mean()
    return _spread(data, change) / positive(reported(data, "equity"))


def revisions(data: FactorData, item: str, days: int, move: int) -> Floats:
    reports = _reports(data, item, days)
    return _spread(data, reports.where(reports["move"] == move).total())


def brokers_covering(data: FactorData) -> Floats:
    return _spread(data, _opinions(data, "report", moments_of(data)).total())


def net_upgrades(data: FactorData) -> Floats:
    ratings = _opinions(data, "rating", moments_of(data))
    return _spread(data, ratings.mean(np.nan_to_num(ratings["move"])))


def positive_ratings(data: FactorData, days: int) -> Floats:
    ratings = _reports(data, "rating", days)
    return _spread(data, ratings.where(ratings["value"] >= 4).total())


def target_upside(data: FactorData) -> Floats:
    return consensus(data, "target") / data.at(data.market.price) - 1


def mean_title_score(data: FactorData, days: int) -> Floats:
    titles = _reports(data, "title", days)
    return _spread(data, titles.mean(np.sign(titles["value"])))


def titles_scored(data: FactorData, days: int, score: int) -> Floats:
    titles = _reports(data, "title", days)
    return _spread(data, titles.where(np.sign(titles["value"]) == score).total())
