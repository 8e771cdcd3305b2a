from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pandera.polars as pa
import polars as pl
import pytest

from factorglass.errors import ContractError
from schemas.contract import enforce, rule

SCHEMA = pa.DataFrameSchema(
    {
        "date": pa.Column(pl.Date),
        "code": pa.Column(pl.String),
        "score": pa.Column(pl.Float64, pa.Check.lt(9)),
    },
    checks=[rule("score is positive", pl.col("score") > 0)],
    unique=["date", "code"],
    name="scores",
)
GOOD = pl.DataFrame({"date": date(2024, 1, 2), "code": ["A", "B"], "score": [1.0, 2.0]})
BROKEN = {
    "lacks the column `score`": GOOD.drop("score"),
    r'"score is positive" in 1 row: B 2024-01-02 \(score=-2.0\)': GOOD.with_columns(
        score=pl.Series([1, -2.0], strict=False)
    ),
    r"`score` less_than\(9\).* A 2024-01-02": GOOD.with_columns(score=9.0),
    "`score` has a value.* B 2024-01-02": GOOD.with_columns(score=pl.Series([1.0, None])),
    r"each \(date, code\) appears once.* A 2024-01-02": GOOD.with_columns(code=pl.lit("A")),
    "score.*Float64.*Float32": GOOD.cast({"score": pl.Float32}),
}


@pytest.mark.parametrize("message", BROKEN)
def test_a_breach_names_the_table_the_rule_and_the_rows(message):
    with pytest.raises(ContractError, match=f"Table `scores` .*{message}"):
        enforce(SCHEMA, BROKEN[message], ContractError)


def test_threads_do_not_disturb_each_other():
    def passes(rows):
        try:
            enforce(SCHEMA, rows, ContractError)
        except ContractError:
            return False
        return True

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(passes, [GOOD, *BROKEN.values()] * 8))
    assert results == [True, *[False] * len(BROKEN)] * 8
