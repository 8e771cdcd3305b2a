"""A run's artifacts, merged with the latest version into the next."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date

from factorglass.store.identity import library_versions
from factorglass.store.manifest import Artifact, DateRecord, Manifest, StoredFile
from tasks.plan import Plan
from tasks.prefect_task import stored_task
from tasks.request import check_binding


@dataclass
class Results:
    """The artifacts of a run's stages, by date, and the identity of each piece of work."""

    exposures: dict[date, Artifact] = field(default_factory=dict)
    labels: dict[date, Artifact] = field(default_factory=dict)
    fits: dict[date, Artifact] = field(default_factory=dict)
    scores: dict[date, Artifact] = field(default_factory=dict)
    extra: list[Artifact] = field(default_factory=list)
    """Further dated artifacts to publish."""
    keys: dict[str, str] = field(default_factory=dict)


def draft_version(plan: Plan, results: Results) -> Manifest:
    """The latest version's dates and this run's. The caller holds the name's lock, so the latest stays so."""
    request, study, snapshot = plan.request, plan.study, plan.context.snapshot
    latest = None if request.replace else plan.context.store.latest(request.recipe.name)
    check_binding(study, latest)
    old = latest or Manifest(name=request.recipe.name)
    artifacts = [
        *(
            done[day]
            for done in (results.exposures, results.labels, results.scores)
            for day in plan.dates
            if day in done
        ),
        *(results.fits[window.day] for window in plan.published_windows()),
        *results.extra,
    ]
    records = {day: _record(plan, results, day) for day in plan.dates}
    if request.append:
        records = {day: _completed(old.dates.get(day), record) for day, record in records.items()}
    dates = dict(sorted((old.dates | records).items()))
    models = old.models | {fit["models"].short_id: fit["models"] for fit in results.fits.values()}
    first = min(dates)
    used = {entry for record in dates.values() for entry in (*record.forecast, record.fit) if entry}
    return Manifest(
        name=old.name,
        simulated=snapshot.simulated,
        recipe=study.recipe.binding(),
        factors=study.explained_columns,
        skipped=study.skipped,
        inputs_version=snapshot.version,
        input_digests={
            table: digest for table, digest in snapshot.input_digests.items() if table in study.tables_read
        },
        libraries=library_versions(),
        tables=_dated_tables(old, artifacts, restate=not request.append),
        models={
            entry: models[entry] for entry in sorted(used, key=lambda entry: (models[entry].date, entry))
        },
        dates=dates,
        missing=[day for day in plan.timeline.dates if day > first and day not in dates],
        artifacts=old.artifacts | results.keys,
    )


def _dated_tables(old: Manifest, artifacts: list[Artifact], *, restate: bool) -> dict[str, list[StoredFile]]:
    before = {(table, file.date): file for table, file in old.files() if file.date}
    new = {
        (table, file.date): file for artifact in artifacts for table, file in artifact.items() if file.date
    }
    tables: dict[str, list[StoredFile]] = {}
    for (table, _), file in sorted(
        (before | new if restate else new | before).items(), key=lambda item: item[0]
    ):
        if table != "models":
            tables.setdefault(table, []).append(file)
    return tables


def _record(plan: Plan, results: Results, day: date) -> DateRecord:
    end, tables = plan.timeline.label_ends.get(day), plan.study.tables_read
    has_own_fit = plan.study.recipe.windows.kind == "daily" and day in results.fits
    return DateRecord(
        inputs=plan.known.digest(day, tables),
        forecast=[results.fits[window.day]["models"].short_id for window in plan.schedule.scorers(day)],
        label_end=end,
        label_inputs=plan.known.digest(end, tables) if end else None,
        fit=results.fits[day]["models"].short_id if has_own_fit else None,
    )


def _completed(old: DateRecord | None, new: DateRecord) -> DateRecord:
    """People traded on the old record's scores, so it gains only a label that it lacked."""
    if old is None:
        return new
    return old if old.label_end else new.model_copy(update={"inputs": old.inputs, "forecast": old.forecast})


@stored_task(name="publish")
def publish_version(
    plan: Plan, draft: Manifest, whole: Mapping[str, Artifact], keys: Mapping[str, str]
) -> Manifest:
    """Swap in the draft with its whole-study tables, unless it equals the latest version."""
    store = plan.context.store
    tables = dict(draft.tables)
    for artifact in whole.values():  # several may hold rows of one table, as portfolios do
        for part, file in artifact.items():
            table = part.partition("/")[0]  # a large one comes as TABLE/PART
            tables[table] = [*tables.get(table, []), file]
    version = draft.model_copy(update={"tables": tables, "artifacts": draft.artifacts | dict(keys)})
    latest = store.latest(draft.name)
    unstamped = {"version": version.version, "published_at": None}
    if latest and store.is_sound(latest.name) and version == latest.model_copy(update=unstamped):
        return latest
    return store.publish(version)
