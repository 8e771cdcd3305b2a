import polars as pl
import pytest

from factorglass.factors.analyst_text import rating_score, title_score

RATINGS = {
    "买入": 5,
    " Strong Buy ": 5,
    "买入-A": 5,
    "增持-b": 4,
    "谨慎买入": 4,
    "大市同步": 3,
    "减持": 2,
    "SELL": 1,
    "无评级": None,
    "不推荐": None,
    "": None,
    None: None,
}
TITLES = {
    "业绩大超市场预期": 1,
    "净利润略低于我们的预期": -1,
    "中报符合预期，全年业绩有望超预期": 0,
    "业绩未超预期": 0,
    "业绩未达到预期": -1,
    "亏损超预期": None,
    "政策力度超预期": None,
    "年报点评　订单超预期 收入不及预期;利润超预期": -1,
    "业绩与我们的预期基本一致": 0,
    "": None,
    None: None,
}


@pytest.mark.parametrize(("score", "expected"), [(rating_score, RATINGS), (title_score, TITLES)])
def test_known_phrases(score, expected):
    scores = pl.DataFrame({"text": list(expected)}).select(score(pl.col("text"))).to_series()
    assert dict(zip(expected, scores, strict=True)) == expected
