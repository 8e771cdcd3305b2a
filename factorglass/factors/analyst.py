"""The 23 factors on analysts' expectations, and Huatai's three on sentiment. Windows are in calendar days."""

from collections.abc import Callable

from factorglass.arrays import Floats
from factorglass.factors import analyst_measures as measures
from factorglass.factors.definition import Factor, Family, Measure

# Trading days of bars that put old reports on today's share basis. Five in seven days at most are sessions:
# a revision looks back 90 + 180 days, and the consensus before a notice 400 + 91.
_REVISION_HISTORY, _NOTICE_HISTORY = 195, 355


def _measure(
    function: Callable[..., Floats], *arguments: str | int, reports: str, lines: str = "", history: int = 0
) -> Measure:
    """`function(data, *arguments)`, which needs these columns of `reports` and `lines` of `statements`."""
    inputs = (*(f"reports.{c}" for c in reports.split()), *(f"statements.{c}" for c in lines.split()))
    return Measure(lambda data: function(data, *arguments), inputs, history)


def _on_earnings(function: Callable[..., Floats], *arguments: str | int) -> Measure:
    """A measure that is served by forecasts of either profit or EPS."""
    return _measure(function, *arguments, reports="fiscal_year", history=_REVISION_HISTORY)


def _on_profit(function: Callable[..., Floats], *arguments: str, lines: str) -> Measure:
    columns = "fiscal_year forecast_net_profit"
    return _measure(function, *arguments, reports=columns, lines=lines, history=_NOTICE_HISTORY)


def _on_revenue(function: Callable[..., Floats], *arguments: str | int, lines: str = "") -> Measure:
    return _measure(function, *arguments, reports="fiscal_year forecast_revenue", lines=lines)


def _on_targets(function: Callable[..., Floats], *arguments: str | int) -> Measure:
    return _measure(function, *arguments, reports="target_price", history=_REVISION_HISTORY)


_MEAN_RATING = (
    "Mean of brokers' latest ratings (1 to 5), 180 days",
    _measure(measures.consensus, "rating", reports="rating"),
)
_NET_UPGRADES = (
    "Share of brokers that last upgraded, less downgraded, 180 days",
    _measure(measures.net_upgrades, reports="rating"),
)

consensus, rating, target, title = (
    Family("an", name) for name in ("consensus", "rating", "target price", "title")
)
sentiment = Family("ht", "sentiment", +1)

_COUNTS = (
    consensus(
        "conscounting_upadj_60",
        "Upward revisions of this year's profit, 60 days",
        _on_earnings(measures.revisions, "earnings", 60, +1),
    ),
    consensus(
        "conscounting_upadj_90",
        "Upward revisions of this year's profit, 90 days",
        _on_earnings(measures.revisions, "earnings", 90, +1),
    ),
    consensus(
        "conscounting_downadj_60",
        "Downward revisions of this year's profit, 60 days",
        _on_earnings(measures.revisions, "earnings", 60, -1),
    ),
    consensus(
        "coverage_90", "Brokers with a report, 90 days", _measure(measures.brokers_covering, reports="broker")
    ),
    rating(
        "ratecounting_add_60",
        "Reports rated 4 or 5, 60 days",
        _measure(measures.positive_ratings, 60, reports="rating"),
    ),
    rating(
        "ratecounting_upadj_90",
        "Rating upgrades, 90 days",
        _measure(measures.revisions, "rating", 90, +1, reports="rating"),
    ),
    target(
        "tpcounting_upadj_90",
        "Raised target prices, 90 days",
        _on_targets(measures.revisions, "target", 90, +1),
    ),
    title(
        "expcounting_beat_90",
        "Titles that say earnings beat, 90 days",
        _measure(measures.titles_scored, 90, +1, reports="title"),
    ),
    title(
        "expcounting_miss_90",
        "Titles that say earnings missed, 90 days",
        _measure(measures.titles_scored, 90, -1, reports="title"),
    ),
)
COUNT_FACTORS = frozenset(factor.name for factor in _COUNTS)
"""The factors that are 0, not missing, for a stock without reports."""

ANALYST_FACTORS: tuple[Factor, ...] = (
    consensus(
        "consnp_g",
        "Consensus profit's growth on the last annual report",
        _on_profit(measures.expected_growth, "profit", "net_profit", lines="net_profit"),
    ),
    consensus(
        "consrev_g",
        "Consensus revenue's growth on the last annual report",
        _on_revenue(measures.expected_growth, "revenue", "revenue", lines="revenue"),
    ),
    consensus("consroe", "Consensus profit over equity", _on_profit(measures.expected_roe, lines="equity")),
    consensus(
        "consnp_chg_30", "Change in consensus profit, 30 days", _on_earnings(measures.earnings_change, 30)
    ),
    consensus(
        "consnp_chg_90", "Change in consensus profit, 90 days", _on_earnings(measures.earnings_change, 90)
    ),
    consensus(
        "consrev_chg_90",
        "Change in consensus revenue, 90 days",
        _on_revenue(measures.consensus_change, "revenue", 90),
    ),
    consensus(
        "consnp_disp_90",
        "Dispersion of profit forecasts, 90 days",
        _on_earnings(measures.earnings_dispersion),
    ),
    consensus(
        "consroeonntc_ew_0",
        "Quarterly ROE expected just before the last notice",
        _on_profit(measures.roe_expected_before_notice, lines="net_profit equity"),
    ),
    consensus(
        "roe_surprise",
        "Quarterly ROE at the last notice, less that expected",
        _on_profit(measures.roe_surprise, lines="net_profit equity"),
    ),
    consensus(
        "consroeoverntc_ew_0",
        "Change in expected ROE across the last notice",
        _on_profit(measures.roe_change_over_notice, lines="equity"),
    ),
    rating("rating_average", *_MEAN_RATING),
    rating("rating_change", *_NET_UPGRADES),
    target(
        "tp_chg_90",
        "Change in the mean target price, 90 days",
        _on_targets(measures.consensus_change, "target", 90),
    ),
    title(
        "avgexpass_ew_90",
        "Mean title score (beat +1, miss -1), 90 days",
        _measure(measures.mean_title_score, 90, reports="title"),
    ),
    *_COUNTS,
    sentiment("rating_average", *_MEAN_RATING),
    sentiment("rating_change", *_NET_UPGRADES),
    sentiment(
        "rating_targetprice", "Mean target price over the price, less 1", _on_targets(measures.target_upside)
    ),
)
