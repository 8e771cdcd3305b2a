"""Join adjustment factors from files or ingests whose bases differ.

Only a factor's steps from day to day mean anything: a forward factor ends at 1 on the day of its download,
and a backward one starts wherever its vendor chose. Where the source changes, the step must not.
"""

import polars as pl

BASIS, STEP, STEP_FROM = "__basis__", "__step__", "__step_from__"
MARKS = (BASIS, STEP, STEP_FROM)
# Vendors keep factors, or the adjusted closes that they come from, to about seven digits.
NOISE = 1e-5
# The most that a day's return is believed to be, when a change of basis would explain it too.
_LARGEST_MOVE = 0.21

factor, close = pl.col("adj_factor"), pl.col("close")


def marked(bars: pl.DataFrame, basis: pl.Expr) -> pl.DataFrame:
    """`bars` with the basis of each factor, and its step from the day before within that basis."""
    if "adj_factor" not in bars:
        return bars
    step = factor / factor.shift().over("code", BASIS, order_by="date")
    day_before = pl.col("date").shift().over("code", BASIS, order_by="date")
    return (
        bars.with_columns(pl.when(factor.is_not_null()).then(basis.cast(pl.Int32)).alias(BASIS))
        .with_columns(step.alias(STEP))
        .with_columns(pl.when(pl.col(STEP).is_not_null()).then(day_before).alias(STEP_FROM))
    )


def spliced(bars: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
    """Marked `bars`, in order of date, with each stock on its first basis; and the stocks rescaled."""
    pre_close = pl.col("pre_close") if "pre_close" in bars else pl.lit(None, pl.Float64)
    rows = bars.select(
        "code",
        STEP,
        seam=pl.col(BASIS).ne_missing(pl.col(BASIS).shift().over("code")),
        overlap=(pl.col(STEP_FROM) == pl.col("date").shift().over("code")).fill_null(False),
        found=factor / factor.forward_fill().shift().over("code"),
        move=close / close.shift().over("code"),
        day_move=close / pre_close,
        tick=0.011 / pre_close,
        is_unit=factor == 1,
    )
    found, move, overlap = pl.col("found"), pl.col("move"), pl.col("overlap")
    implied = pl.col("day_move") / move
    widens = (move * found).log().abs() > move.log().abs()
    step = (
        pl.when((found == 1) & (overlap | ~pl.col("is_unit")))
        .then(found)
        .when(overlap)
        .then(pl.col(STEP))
        .when(implied.is_not_null())
        .then(pl.when((found / implied - 1).abs() > pl.col("tick") + 1e-3).then(implied).otherwise(found))
        # A factor falls only in a reverse split, and that would show in the price.
        .when(widens & ((found < 1) | ((move * found - 1).abs() > _LARGEST_MOVE)))
        .then(1.0)
        .otherwise(found)
    )
    needed = pl.col("seam") & ((step / found - 1).abs() > NOISE)
    rows = rows.select("code", scale=pl.when(needed).then(step / found).otherwise(1.0))
    rescaled = rows.filter(pl.col("scale") != 1)["code"].unique().sort()
    if len(rescaled):
        bars = bars.with_columns(factor * rows.select(pl.col("scale").cum_prod().over("code")).to_series())
    return bars.drop(MARKS), rescaled
