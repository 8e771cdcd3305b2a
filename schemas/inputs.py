"""The contract of each input table."""

from collections.abc import Iterator

import pandera.polars as pa
import polars as pl
import polars.selectors as cs

from factorglass.errors import InputError
from factorglass.market.tables import INPUT_TABLES, PRICES, SHARES
from factorglass.readers.bars import RANGE_SLACK
from factorglass.readers.tidy import SNAPSHOT, sums_to
from schemas.contract import enforce, rule

Rules = Iterator[tuple[str, pl.Expr]]


def _positive(*names: str) -> Rules:
    for name in names:
        yield f"{name} is above zero", pl.col(name) > 0


def _bars() -> Rules:
    yield from _positive(*PRICES, "adj_factor", *SHARES)
    for name in ("volume", "amount"):
        yield f"{name} isn't negative", pl.col(name) >= 0
    yield "high isn't below low", pl.col("high") >= pl.col("low")
    for name in ("open", "close"):
        yield f"{name} isn't above high", pl.col(name) <= pl.col("high") + RANGE_SLACK
        yield f"{name} isn't below low", pl.col(name) >= pl.col("low") - RANGE_SLACK
    yield "limit_up isn't below limit_down", pl.col("limit_up") >= pl.col("limit_down")


def _announced() -> Rules:
    yield "announce_date isn't before period_end", pl.col("announce_date") >= pl.col("period_end")


def _index_weights() -> Rules:
    weight = pl.col("weight")
    yield "weight isn't negative", weight >= 0
    unweighted = (weight.count() == 0).over(SNAPSHOT)
    yield "an index's weight on a date sums to 1, or to 100 in percent", sums_to(1) | unweighted


VALUE_RULES = {
    "bars": [*_bars()],
    "statements": [*_announced()],
    "stocks": [("delist_date isn't before list_date", pl.col("delist_date") >= pl.col("list_date"))],
    "industry": [("end isn't before start", pl.col("end") >= pl.col("start"))],
    "index": [*_positive("close")],
    "index_weights": [*_index_weights()],
    "reports": [("target_price isn't negative", pl.col("target_price") >= 0)],
    "dividends": [("cash_per_share isn't negative", pl.col("cash_per_share") >= 0)],
    "holders": [*_announced(), *_positive("holder_count")],
}


def _rises(key: list[str]) -> pl.Expr:
    """True where the key is above that of the row before."""
    rises = pl.lit(False)
    for name in reversed(key):
        value, before = pl.col(name), pl.col(name).shift()
        rises = (value > before) | ((value == before) & rises)
    return rises.fill_null(False).slice(1)


def _rules(name: str, rows: pl.DataFrame) -> dict[str, pl.Expr]:
    """The rules of the input table `name` that apply to the columns of `rows`."""
    rules = [
        (f"{column} has a value", pl.col(column).is_not_null()) for column in INPUT_TABLES[name].required
    ]
    rules += VALUE_RULES.get(name, [])
    finite = {"numbers are finite": pl.all_horizontal(True, cs.float().is_finite().fill_null(True))}
    return finite | {
        text: holds for text, holds in rules if set(holds.meta.root_names()) <= set(rows.columns)
    }


def _doubtful_rules(name: str, rows: pl.DataFrame) -> dict[str, pl.Expr]:
    """The rules that one pass over `rows` doesn't prove, at a fraction of the cost of a pass for each."""
    rules = _rules(name, rows)
    proofs = dict(rules)
    if key := [column for column in INPUT_TABLES[name].key if column in rows]:
        # Tables arrive sorted, and comparing neighbours is cheaper than hashing.
        once = f"each ({', '.join(key)}) appears once"
        rules[once], proofs[once] = pl.struct(key).is_unique(), _rises(key)
    try:
        proven = (
            rows.lazy()
            .select(holds.all().alias(text) for text, holds in proofs.items())
            .collect(engine="streaming")
        )
    except pl.exceptions.PolarsError:  # a column of the wrong type, which the contract names
        return rules
    return {text: holds for text, holds in rules.items() if not proven[text].item()}


def input_schema(name: str, rows: pl.DataFrame) -> pa.DataFrameSchema:
    """The contract of the input table `name`, with the rules that `rows` may break."""
    table = INPUT_TABLES[name]
    columns = {
        column: pa.Column(dtype, nullable=True, required=column in table.required)
        for column, dtype in table.columns.items()
    }
    checks = [rule(text, holds) for text, holds in _doubtful_rules(name, rows).items()]
    return pa.DataFrameSchema(columns, checks=checks, name=name)


def validate_input(name: str, rows: pl.DataFrame) -> None:
    """Raise an InputError that names the table, the rule and a few rows, unless `rows` keep the contract."""
    enforce(input_schema(name, rows), rows, InputError)
