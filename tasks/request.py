"""A request checked against the inputs and against what its name already holds."""

from datetime import date
from typing import Any

from configs.recipe import Recipe
from configs.request import Request
from factorglass.errors import SettingsError
from factorglass.market.tables import Inputs
from factorglass.samples.timeline import Timeline
from factorglass.store.manifest import INPUTS, Manifest
from factorglass.store.store import Store
from factorglass.windows.plan import Schedule
from tasks.study import Study, resolve_study


def check_request(request: Request, inputs: Inputs) -> tuple[Study, Timeline, Schedule, list[date]]:
    """The study, its dates and windows, and the dates to publish. Mistakes raise a UserError."""
    recipe = request.recipe
    if recipe.name.lower() == INPUTS:
        raise SettingsError(f"`{INPUTS}` is where the input tables are published. Choose another name.")
    store = Store(request.store)
    store.folder_of(recipe.name)
    latest = None if request.replace else store.latest(recipe.name)
    study = resolve_study(recipe, inputs)
    check_binding(study, latest)
    timeline = study.timeline(inputs)
    schedule = Schedule(timeline.dates, timeline.label_ends, recipe.windows)
    dates = schedule.dates_between(request.start, request.end)
    if request.append:
        dates = _missing(dates, timeline, latest, request.start)
    return study, timeline, schedule, dates


def _missing(
    dates: list[date], timeline: Timeline, latest: Manifest | None, start: date | None
) -> list[date]:
    """Dates from the first published on that lack their scores, or a label now known."""
    if latest is None:
        return dates if start else dates[-1:]
    first = start or min(latest.dates)
    complete = {
        day for day, record in latest.dates.items() if record.label_end or day not in timeline.label_ends
    }
    return [day for day in dates if day >= first and day not in complete]


def check_binding(study: Study, latest: Manifest | None) -> None:
    """Dates made in different ways must not mix under one name."""
    if latest is None:
        return
    # Reading it back gives the settings that a later release has added their defaults.
    bound = Recipe.model_validate({**latest.recipe, "name": latest.name}).binding()
    changes = _differences(bound, study.recipe.binding())
    if latest.factors != study.explained_columns:
        added = [name for name in study.explained_columns if name not in latest.factors]
        gone = [name for name in latest.factors if name not in study.explained_columns]
        changes.append(
            f"new factors: {', '.join(added[:5]) or 'none'}; factors gone: {', '.join(gone[:5]) or 'none'}"
        )
    if changes:
        raise SettingsError(
            f"{latest.name!r} was published with another recipe: {'; '.join(changes[:5])}. "
            "Use --name to publish beside it, or --replace to start it afresh."
        )


def _differences(before: Any, after: Any, path: str = "") -> list[str]:
    if isinstance(before, dict) and isinstance(after, dict):
        return [
            change
            for key in {**before, **after}
            for change in _differences(before.get(key), after.get(key), f"{path}.{key}".lstrip("."))
        ]
    if isinstance(before, dict) or isinstance(after, dict):
        return [f"`{path}` is {'gone' if after is None else 'new'}"]
    return [] if before == after else [f"`{path}` was {before} and is {after}"]
