"""What pruning dropped and whether it helped, and the settings that tuning chose."""

import polars as pl

from factorglass.evaluation.headline import EXPLAINED
from factorglass.evaluation.recipe import label_overlap
from factorglass.evaluation.significance import mean_interval
from factorglass.figures import charts
from factorglass.figures import models as figures
from factorglass.figures.glossary import Glossary
from factorglass.report import about
from factorglass.report.blocks import Block, Chart, Choice, Note, Section, Table
from factorglass.store.reader import Published

_RULES = {
    "post": "A factor is dropped from a window if all {shuffles} shuffles of it lowered the validation "
    "error.",
    "useless": "Factors among both the {count} most often harmful and the {count} least useful of the period "
    "before are dropped.",
    "pre": "The {count} factors that ranked worst in the period before are dropped.",
}
_STRENGTHS = {
    "post": "k: shuffles that must all lower the error",
    "useless": "k: length of the two lists",
    "pre": "k: factors dropped",
}


def sections(study: Published, errors: pl.DataFrame) -> list[Section]:
    """`errors` is the study's table of that name, or empty."""
    return [*_pruning(study, errors), *_curves(study), *_tuning(study)]


def _pruning(study: Published, errors: pl.DataFrame) -> list[Section]:
    settings = study.manifest.recipe["pruning"]
    if settings["method"] == "none" or not study.has("pruned"):
        return []
    glossary, windows = Glossary.of(study), len(study.manifest.tables["pruned"])
    pruned = study.table("pruned").filter(pl.col("model").str.ends_with("-pruned")).collect()
    counts = pruned.group_by("model", "factor").agg(share=pl.len() / windows).sort(-pl.col("share"), "factor")
    refits = [f"{model}-pruned" for model in about.learners(study)]
    refits = [refit for refit in refits if refit in counts["model"]]
    blocks: list[Block] = [Note(_RULES[settings["method"]].format(**settings))]
    if not refits:
        return [Section("Pruning", "Pruning dropped no factor in any window.", blocks)]
    rows = pl.DataFrame([_effect(study, refit, counts, errors) for refit in refits]).fill_nan(None)
    columns = {
        "model": "Refit",
        "dropped": ("Factors dropped a window", ".1f"),
        "mean": ("Change in test MSE", "+.3g"),
        "low": ("95% from", "+.3g"),
        "high": ("to", "+.3g"),
    }
    options = {
        refit: [
            Chart(
                "The factors most often dropped",
                charts.factor_bars(
                    counts.filter(model=refit).head(20), "share", glossary, x="Share of windows", ticks="%"
                ),
            )
        ]
        for refit in refits
    }
    caption = (
        "" if errors.is_empty() else "Hindsight. Each refit against its unpruned model; negative is better."
    )
    blocks += [Table("By model", rows, columns, caption), Choice("Refit", options)]
    first = rows.row(0, named=True)
    return [Section("Pruning", _finding(first, counts.filter(model=refits[0]), settings), blocks)]


def _effect(study: Published, refit: str, counts: pl.DataFrame, errors: pl.DataFrame) -> dict[str, object]:
    found = {"model": refit, "dropped": counts.filter(model=refit)["share"].sum()}
    if errors.is_empty():
        return dict(found)
    mse = errors.filter(split="test").select("date", "model", mse=pl.col("squared_error") / pl.col("stocks"))
    both = mse.filter(model=refit).join(mse.filter(model=refit.removesuffix("-pruned")), "date").sort("date")
    interval = mean_interval((both["mse"] - both["mse_right"]).to_numpy(), label_overlap(study))
    return found | dict(zip(("mean", "low", "high"), interval, strict=True))


def _finding(effect: dict, counts: pl.DataFrame, settings: dict) -> str:
    top = counts.row(0, named=True)
    found = (
        f"Pruning drops {effect['dropped']:.1f} factors a window from "
        f"{effect['model'].removesuffix('-pruned')}, most often {top['factor']} ({top['share']:.0%} of "
        "windows)"
    )
    if effect.get("low") is None:
        return f"{found}."
    outcome = "lower" if effect["high"] < 0 else "higher" if effect["low"] > 0 else "not clearly different"
    helped = ", though it also learns from more stocks" if settings["refit_on_validation"] else ""
    return f"{found}; the refit's test error is {outcome}{helped}."


def _curves(study: Published) -> list[Section]:
    curve, method = about.rows_of(study, "pruning_curve"), study.manifest.recipe["pruning"]["method"]
    if curve.is_empty():
        return []
    means = curve.group_by("model", "k").agg(pl.col("dropped").mean(), error=1 - EXPLAINED)
    models = about.main_first(study, curve["model"].unique(maintain_order=True))
    rows = pl.concat(_with_knee(means.filter(model=model).sort("k"), method) for model in models)
    own = rows.filter(model=models[0])
    best, knees = own.sort("error", "k").row(0, named=True), own.filter("knee")["k"]
    finding = (
        f"{models[0]}'s test error is lowest at k = {best['k']}, which drops {best['dropped']:.1f} factors a "
        "day; " + (f"the curve's knee is at k = {knees[0]}." if len(knees) else "the curve has no knee.")
    )
    x = _STRENGTHS[method]
    error = figures.pruning_curve(rows, "error", x=x, y="Test error; the day's mean is 100%", ticks="%")
    caption = (
        "The knee is the point furthest below the line between the curve's ends. These are test errors: a k "
        "chosen from them should be judged on other dates."
    )
    blocks = [Chart("Error against k", error, caption, half=method != "pre")]
    if method != "pre":
        dropped = figures.pruning_curve(rows, "dropped", x=x, y="Factors dropped, mean a day")
        blocks.append(Chart("Factors dropped against k", dropped, half=True))
    return [Section("Pruning curve", finding, blocks, hindsight=True)]


def _with_knee(rows: pl.DataFrame, method: str) -> pl.DataFrame:
    # Post-pruning drops most at k = 1 and nothing at k = 0, which is therefore no end of its curve.
    curve = rows.filter(pl.col("k") > 0) if method == "post" else rows
    at = figures.knee(curve["k"].to_numpy(), curve["error"].to_numpy())
    return rows.with_columns(knee=pl.col("k") == (-1 if at is None else curve["k"][at]))


def _tuning(study: Published) -> list[Section]:
    tuning = about.rows_of(study, "tuning")
    if tuning.is_empty():
        return []
    models = about.main_first(study, tuning["model"].unique(maintain_order=True))
    options = {
        model: [
            Chart("Settings chosen on validation rows", figures.settings_path(tuning.filter(model=model)))
        ]
        for model in models
    }
    own = tuning.filter(model=models[0]).sort("date", "setting")
    moves = own.filter(pl.col("value").diff().over("setting") != 0)["date"].n_unique()
    latest = own.filter(date=own["date"].max()).select("setting", "value").iter_rows()
    walks = study.manifest.recipe["models"].get(models[0], {}).get("chain") == "walk"
    chosen = about.listed([f"{setting} {value:.3g}" for setting, value in latest])
    windows = about.counted(own["date"].n_unique(), "window")
    outcome = f"changed its settings {about.counted(moves, 'time')}, and ended at" if moves else "chose"
    finding = f"In {windows}, {models[0]}'s {'walk' if walks else 'tuning'} {outcome} {chosen}."
    return [Section("Hyperparameters", finding, [Choice("Model", options)])]
