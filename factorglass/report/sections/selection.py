"""Feature selection: what each selector kept, and whether the learner did better for it."""

import polars as pl

from factorglass.figures import charts, style
from factorglass.figures import models as figures
from factorglass.fitting.settings import SECTOR
from factorglass.report import about
from factorglass.report.blocks import Block, Chart, Choice, Section, Table, shown
from factorglass.report.sections.forecast import signal_figures
from factorglass.report.sections.portfolios import portfolio_figures
from factorglass.report.sections.signal_detail import SignalDetail
from factorglass.store.reader import Published

_NONE = "(none)"
_METRICS = {"auc": "AUC", "rank_ic": "RankIC", "mse": "Negative MSE"}
_COLUMNS = {
    "learner": "Learner",
    "selector": "Selector",
    "features": ("Features", ".1f"),
    "auc": ("AUC", ".4f"),
    "auc_gain": ("Against none", "+.4f"),
    "rank_ic": ("RankIC", ".4f"),
    "layer_excess": ("Top layer: excess a year", "+.1%"),
    "layer_ir": ("IR", ".2f"),
    "portfolio_excess": ("Portfolio: excess a year", "+.1%"),
    "portfolio_ir": ("IR", ".2f"),
}


def sections(study: Published) -> list[Section]:
    trials, recipe = about.rows_of(study, "selection"), study.manifest.recipe
    if trials.is_empty():
        return []
    pairs = pl.DataFrame(
        [
            (learner if selector is None else f"{learner}-{selector}", learner, selector or _NONE)
            for learner in recipe["models"]
            for selector in (
                None,
                *recipe["selectors"],
                *["pruned"] * (recipe["pruning"]["method"] != "none"),
            )
        ],
        ["model", "learner", "selector"],
        orient="row",
    )
    dropped, trials = about.rows_of(study, "pruned"), trials.join(pairs, "model")
    results = _results(study, pairs, dropped)
    options = {
        learner: [
            *_learner_blocks(study, learner, trials.filter(learner=learner), dropped),
            *_backtests(study, results.filter(learner=learner)),
        ]
        for learner in about.learners(study)
    }
    table = Table(
        "Each pair beside its unselected learner",
        results,
        _COLUMNS,
        "All on scored dates, which the selectors never saw, and after costs. Of many pairs, some beat their "
        "learner by chance.",
    )
    return [Section("Feature selection", _finding(results), [table, Choice("Learner", options)])]


def _factors(study: Published) -> list[str]:
    return [name for name in study.manifest.factors if name != SECTOR]


def _results(study: Published, pairs: pl.DataFrame, dropped: pl.DataFrame) -> pl.DataFrame:
    windows, count = len(study.manifest.tables["selection"]), len(_factors(study))
    pairs = pairs.join(dropped.group_by("model").len(), "model", "left", maintain_order="left")
    pairs = pairs.with_columns(features=count - pl.col("len").fill_null(0) / windows)
    parts, signals, portfolios = [], signal_figures(study), portfolio_figures(study)
    if len(signals) and "auc" in signals.columns:
        layers = SignalDetail(study).top_layers
        parts.append(signals.select("auc", "rank_ic", model="signal"))
        parts.append(
            layers.select(model="signal", layer_excess="annual_excess", layer_ir="information_ratio")
        )
    if len(portfolios):
        first = portfolios.unique("model", keep="first")
        parts.append(
            first.select(
                "model", "strategy", portfolio_excess="annual_excess", portfolio_ir="information_ratio"
            )
        )
    for part in parts:
        pairs = pairs.join(part, "model", "left", maintain_order="left")
    auc = pl.col("auc") if "auc" in pairs.columns else pl.lit(None, pl.Float64)
    pairs = pairs.with_columns(auc=auc)
    gain = pl.col("auc") - pl.col("auc").first().over("learner")
    return pairs.with_columns(auc_gain=pl.when(pl.col("selector") != _NONE).then(gain))


def _finding(results: pl.DataFrame) -> str:
    selected = results.filter(pl.col("selector") != _NONE)
    judged = selected.drop_nulls("auc_gain").sort("auc_gain", descending=True, maintain_order=True)
    if judged.is_empty():
        return f"The selectors kept {shown(selected['features'].mean(), '.1f')} features on average."
    best = judged.row(0, named=True)
    return (
        f"Selection raised the forecast's AUC in {(judged['auc_gain'] > 0).sum()} of "
        f"{about.counted(len(judged), 'pair')}; the best change, {best['auc_gain']:+.4f}, came from "
        f"{best['selector']} before {best['learner']}, keeping {best['features']:.0f} features on average."
    )


def _learner_blocks(
    study: Published, learner: str, trials: pl.DataFrame, dropped: pl.DataFrame
) -> list[Block]:
    spec = study.manifest.recipe["models"][learner]
    metric = _METRICS[spec["metric"] or ("auc" if spec["target"] == "class" else "mse")]
    # Windows differ far more than settings do, and some skip a setting, so each window's level is taken out.
    plain = pl.col("merit").filter(pl.col("selector") == _NONE).mean()
    levelled = trials.with_columns(pl.col("merit") - plain.over("date") + plain)
    means = levelled.group_by("selector", "setting").agg(pl.col("features", "merit").mean())
    unselected = means.filter(selector=_NONE).select("features", "merit").row(0)
    curve = figures.merit_by_features(means.filter(pl.col("selector") != _NONE), unselected, metric)
    selected = trials.filter(pl.col("selector") != _NONE, "chosen").select("date", "model", "selector")
    groups = {"All selectors": selected} | {
        selector: rows
        for (selector,), rows in selected.sort("selector").partition_by("selector", as_dict=True).items()
    }
    order = _kept_share(study, selected, dropped).group_by("factor").agg(pl.col("share").mean())
    factors = order.sort(-pl.col("share"), "factor")["factor"].to_list()
    options = {
        name: [_frequency(_kept_share(study, rows, dropped), factors)] for name, rows in groups.items()
    }
    caption = "One point for each setting that a selector tried, averaged over the windows."
    return [Chart(f"{metric} against the number of features", curve, caption), Choice("Selector", options)]


def _backtests(study: Published, pairs: pl.DataFrame) -> list[Chart]:
    """One learner's pairs through time: their top layers, and their portfolios where there are any."""
    looks = {**charts.model_looks(pairs["selector"].to_list()[1:]), _NONE: (style.INK, "dash")}
    paths = {}
    if "layer_excess" in pairs.columns:
        detail, top = SignalDetail(study), study.manifest.recipe["evaluation"]["layers"]
        paths["Each pair's top layer against the universe"] = pl.concat(
            detail.relative_values(model).filter(layer=top).with_columns(selector=pl.lit(selector))
            for model, selector in pairs.select("model", "selector").iter_rows()
        )
    if "strategy" in pairs.columns:
        returns = study.table("portfolio_returns").select("date", "strategy", value="excess_value").collect()
        paths["Each pair's portfolio against its benchmark"] = returns.join(pairs, "strategy")
    return [
        Chart(title, charts.over_time(rows, "value", "selector", "Relative value, after costs", looks=looks))
        for title, rows in paths.items()
        if len(rows)
    ]


def _kept_share(study: Published, fits: pl.DataFrame, dropped: pl.DataFrame) -> pl.DataFrame:
    """year, factor, share: how many of `fits`, each a date and a model, kept the factor."""
    year = pl.col("date").dt.year().alias("year")
    factors = pl.DataFrame({"factor": _factors(study)})
    counts = dropped.join(fits, ["date", "model"], "semi").group_by(year, "factor").agg(dropped=pl.len())
    cells = fits.group_by(year).len().join(factors, how="cross").join(counts, ["year", "factor"], "left")
    return cells.select("year", "factor", share=1 - pl.col("dropped").fill_null(0) / pl.col("len"))


def _frequency(shares: pl.DataFrame, factors: list[str]) -> Chart:
    years = [str(year) for year in shares["year"].unique().sort()]
    ordered = shares.sort(pl.col("factor").cast(pl.Enum(factors)), "year")
    z = ordered["share"].to_numpy().reshape(len(factors), len(years))
    figure = charts.heatmap(
        z, years, factors, "Windows that kept it", signed=False, x_title="Year of the fit"
    )
    return Chart("How often each factor was chosen, by year", figure)
