"""Scores for the words in broker reports: ratings, and what a title says about earnings."""

import polars as pl

_RATING_WORDS = {
    5: "买入,强烈推荐,强推,强力买入,强烈买入,强买,buy,strong buy",
    4: "增持,推荐,谨慎推荐,审慎推荐,谨慎增持,审慎增持,谨慎买入,审慎买入,"
    "跑赢行业,跑赢大市,优于大市,强于大市,outperform,overweight,add",
    3: "中性,持有,观望,同步大市,大市同步,neutral,hold",
    2: "减持,跑输行业,跑输大市,弱于大市,underperform,underweight,reduce",
    1: "卖出,回避,sell",
}
_RATINGS = {word: float(score) for score, words in _RATING_WORDS.items() for word in words.split(",")}

_CLAUSE = r"[^，,；;：:。！!？?\s]+"
_EARNINGS = "业绩|利润|净利|盈利|收入|营收|年报|中报|季报|快报|预告|预增|增长|增速|EPS"
# Hopes for the future, and lines on which more than expected is bad news.
_SKIP = "有望|或将|或超|可能|预计|期待|成本|费用|亏损|减值|下滑|降幅"
_EXPECTED = "(?:市场|我们|此前|一致|的)*预期"
# In order, since "did not beat" contains "beat" and "did not meet" contains "meet".
_TITLE_RULES = (
    (0.0, f"(?:未|没有|不)能?超(?:出|过)?{_EXPECTED}"),
    (-1.0, f"(?:低于|不及|不达|未达到?|未及|逊于|弱于|差于|不如|不符合?|略低|略逊){_EXPECTED}"),
    (1.0, f"(?:超出|超过|超越|超|好于|高于|优于|强于){_EXPECTED}"),
    (0.0, f"(?:符合|合乎|达到|接近){_EXPECTED}|预期之?[内中]|与{_EXPECTED}(?:基本)?(?:一致|相符)"),
)


def rating_score(rating: pl.Expr) -> pl.Expr:
    """5 (buy) to 1 (sell), ignoring case and a risk suffix such as `-A`; null for any other text."""
    word = rating.str.strip_chars().str.to_lowercase().str.replace(r"\s*-[ab]$", "")
    return word.replace_strict(_RATINGS, default=None, return_dtype=pl.Float64)


def title_score(title: pl.Expr) -> pl.Expr:
    """+1 (beat), 0 (in line) or -1 (miss), by the first clause that judges earnings; null if none does."""
    clause = pl.element()
    verdict = pl.coalesce(pl.when(clause.str.contains(rule)).then(score) for score, rule in _TITLE_RULES)
    scored = pl.when(clause.str.contains(_EARNINGS) & ~clause.str.contains(_SKIP)).then(verdict)
    return title.str.extract_all(_CLAUSE).list.eval(scored).list.drop_nulls().list.first()
