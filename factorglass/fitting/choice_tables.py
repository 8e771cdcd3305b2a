"""The tables that record what a window's fit chose."""

from datetime import date

import polars as pl

from factorglass.fitting.window_fit import WindowFit


def choice_tables(day: date, fit: WindowFit) -> dict[str, pl.DataFrame]:
    """`pruned`, `tuning` and `selection`, each only if the study makes such choices."""
    features, head = fit.saved.features, {"date": pl.Date, "model": pl.String}
    tables = {}
    if fit.columns:
        dropped = [
            (day, model, features[column])
            for model, kept in fit.columns.items()
            for column in sorted(set(range(len(features))).difference(kept))
        ]
        tables["pruned"] = pl.DataFrame(dropped, head | {"factor": pl.String}, orient="row")
    if fit.saved.settings:
        chosen = [
            (day, model, name, float(value))
            for model, settings in fit.saved.settings.items()
            for name, value in settings.items()
        ]
        tables["tuning"] = pl.DataFrame(
            chosen, head | {"setting": pl.String, "value": pl.Float64}, orient="row"
        )
    if fit.selection:
        tried = [(day, one.model, one.setting, one.features, one.merit, one.chosen) for one in fit.selection]
        columns = {"setting": pl.Float64, "features": pl.Int64, "merit": pl.Float64, "chosen": pl.Boolean}
        tables["selection"] = pl.DataFrame(tried, head | columns, orient="row")
    return tables
