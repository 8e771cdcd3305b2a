"""A daily study's fit to the returns that followed, and its factor returns."""

import polars as pl

from factorglass.evaluation.headline import EXPLAINED
from factorglass.evaluation.recipe import label_overlap
from factorglass.evaluation.significance import mean_test
from factorglass.figures import charts, style
from factorglass.figures.glossary import DESCRIBED, Glossary
from factorglass.figures.units import label_unit
from factorglass.fitting.settings import SECTOR_BASELINE
from factorglass.report import about
from factorglass.report.blocks import Block, Chart, Choice, Note, Section, Table, shown
from factorglass.store.reader import Published

_MARKET = "(market)"
_SMOOTHING = 20
_MSE = pl.col("squared_error").sum() / pl.col("stocks").sum()
_TEST = pl.col("split") == "test"


def sections(study: Published, errors: pl.DataFrame) -> list[Section]:
    """`errors` is the study's table of that name."""
    if not (finding := fit_finding(errors)):
        return []
    return [Section("Fit to each day's returns", finding, _fit_blocks(study, errors), hindsight=True)]


def _by_model(errors: pl.DataFrame) -> pl.DataFrame:
    shares = errors.group_by("model", "split", maintain_order=True).agg(explained=EXPLAINED.fill_nan(None))
    tested = errors.filter(_TEST).group_by("model").agg(mse=_MSE)
    return shares.pivot("split", index="model").join(tested, "model", maintain_order="left")


def fit_finding(errors: pl.DataFrame) -> str:
    """Empty if no model has test stocks."""
    if errors.is_empty():
        return ""
    shares = dict(_by_model(errors).select("model", "test").drop_nulls().iter_rows())
    sectors = shares.pop(SECTOR_BASELINE, None)
    if not shares:
        return ""
    best = max(shares, key=shares.__getitem__)
    who = f"the best of {len(shares)} models, {best}," if len(shares) > 1 else best
    found = (
        f"explains {shares[best]:.1%} of the variation in the test stocks' returns"
        if shares[best] > 0
        else f"fits the test stocks' returns no better than each day's mean ({shares[best]:.1%} explained)"
    )
    beside = "" if sectors is None else f"; sectors alone explain {sectors:.1%}"
    return f"In hindsight, {who} {found}{beside}."


def _fit_blocks(study: Published, errors: pl.DataFrame) -> list[Block]:
    errors = errors.with_columns(pl.col("model").replace(SECTOR_BASELINE, "sectors alone"))
    rows = _by_model(errors)
    sectors = rows.filter(model="sectors alone")["test"].first()
    lead = pl.col("test") - pl.lit(sectors, pl.Float64)
    rows = rows.with_columns(over_sectors=pl.when(pl.col("model") != "sectors alone").then(lead))
    columns = {
        "model": "Model",
        "test": ("Explained, test", ".1%"),
        "over_sectors": ("Over sectors alone", "+.1%"),
        "mse": ("Test MSE", ".4g"),
        "valid": ("Validation", ".1%"),
        "train": ("Training", ".1%"),
    }
    blocks: list[Block] = [
        Chart(
            "Share explained on the test stocks",
            charts.ranked_bars(rows, "model", {"test": ""}, x="Explained; the day's mean is 0", ticks="%"),
            "One less the model's squared error over that of the day's training mean, both summed over days.",
            half=True,
        ),
        Table(
            "By model",
            rows,
            columns,
            f"The label is {about.label_phrase(study)}. Test stocks take no part in fitting, tuning or "
            "pruning.",
            half=True,
        ),
        _through_time(errors),
    ]
    if study.manifest.recipe["pruning"]["refit_on_validation"] and "pruned" in study.manifest.tables:
        blocks.append(
            Note(
                "The pruned refits also learned from the validation stocks, so they had more rows than the "
                "other models and than sectors alone. Part of any gain comes from that, and their "
                "validation share is in sample."
            )
        )
    return blocks


def _through_time(errors: pl.DataFrame) -> Chart:
    days = min(_SMOOTHING, max(errors["date"].n_unique() // 4, 1))
    error, baseline = (pl.col(name).rolling_sum(days) for name in ("squared_error", "baseline_error"))
    rows = errors.filter(_TEST).with_columns(explained=(1 - error / baseline).over("model", order_by="date"))
    models = rows["model"].unique(maintain_order=True).to_list()
    looks = {**charts.model_looks(models[:12]), "sectors alone": (style.INK, "dash")}
    figure = charts.over_time(
        rows.drop_nulls("explained"), "explained", "model", "Explained", looks=looks, ticks="%"
    )
    return Chart(f"Share explained, over the trailing {about.counted(days, 'date')}", figure)


def factor_return_sections(study: Published) -> list[Section]:
    returns = about.rows_of(study, "factor_returns")
    if returns.is_empty():
        return []
    glossary, overlap = Glossary.of(study), label_overlap(study)
    by_model = {model: rows for (model,), rows in returns.partition_by("model", as_dict=True).items()}
    tested = {model: _tested(rows, overlap) for model, rows in by_model.items()}
    options = {
        model: _return_blocks(study, by_model[model], rows, glossary) for model, rows in tested.items()
    }
    finding = _return_finding(next(iter(tested.values())), glossary, label_unit(study))
    return [Section("Factor returns", finding, [Choice("Model", options)], hindsight=True)]


def _tested(returns: pl.DataFrame, overlap: int) -> pl.DataFrame:
    """One row for each factor, the most significant first."""
    rows = returns.sort("date").group_by("factor", maintain_order=True)
    series = rows.agg("value", strong=(pl.col("t_stat").abs() > 2).mean())
    tests = pl.DataFrame([mean_test(values.to_numpy(), overlap) for values in series["value"]]).fill_nan(None)
    tested = series.drop("value").hstack(tests.select("mean", "t_stat", "hit_rate"))
    return tested.sort(pl.col("t_stat").abs(), descending=True, nulls_last=True, maintain_order=True)


def _return_finding(tested: pl.DataFrame, glossary: Glossary, unit: str) -> str:
    factors = tested.filter(pl.col("factor") != _MARKET).drop_nulls("t_stat")
    if factors.is_empty():
        return "There are too few dates to test the factors' returns."
    top, strong = factors.row(0, named=True), (factors["t_stat"].abs() > 2).sum()
    return (
        f"{strong} of {about.counted(len(factors), 'factor')} earned a mean return with a t-statistic beyond "
        f"±2, where chance alone would give about {len(factors) * 0.05:.0f}; the steadiest is "
        f"{about.named(top['factor'], glossary)}, at {shown(top['mean'], '+.3g')} ({unit}) for each unit of "
        f"the factor (t = {top['t_stat']:.1f})."
    )


def _return_blocks(
    study: Published, returns: pl.DataFrame, tested: pl.DataFrame, glossary: Glossary
) -> list[Block]:
    unit, factors = label_unit(study), tested.filter(pl.col("factor") != _MARKET)
    sums = returns.with_columns(total=pl.col("value").cum_sum().over("factor", order_by="date"))
    looks = charts.model_looks(factors["factor"].head(6).to_list())
    bars = charts.factor_bars(factors.head(15), "t_stat", glossary, x="t-statistic of the mean return")
    height = bars["layout"]["height"]
    columns = DESCRIBED | {
        "mean": (f"Mean ({unit})", "+.4f"),
        "t_stat": ("t", ".1f"),
        "hit_rate": ("Days positive", ".0%"),
        "strong": ("Days with |t| > 2", ".0%"),
    }
    return [
        Chart("The steadiest factors", bars, half=True),
        Chart(
            "Their returns, summed",
            charts.over_time(
                sums,
                "total",
                "factor",
                f"Sum over dates ({unit.removesuffix(' a day')})",
                looks=looks,
                height=height,
            ),
            half=True,
        ),
        Table(
            "Every factor",
            glossary.described(tested),
            columns,
            "A factor's return is its coefficient in the day's regression, with the other factors held "
            "fixed, after any shrinkage and before costs. t tests the mean over days and allows for "
            "overlapping labels; the last column counts each day's own t-statistic.",
        ),
    ]
