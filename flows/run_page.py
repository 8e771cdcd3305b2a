"""A run's progress and summary, as Prefect artifacts on the page of the run that the operator started."""

import re
import time
from collections.abc import Mapping
from typing import Any
from uuid import UUID

import orjson
import polars.selectors as cs
from prefect import get_client, runtime
from prefect.client.schemas.actions import ArtifactCreate, ArtifactUpdate

from factorglass.evaluation.headline import headline
from factorglass.store.reader import Published
from flows.progress import Progress

_SECONDS_BETWEEN_UPDATES = 2


class RunPage:
    def __init__(self, name: str) -> None:
        self._name = name
        self._run = UUID(runtime.flow_run.root_flow_run_id or runtime.flow_run.id)
        self._bar = self._create("progress", "progress", 0.0, f"Starting `{name}`")
        self._updated = time.monotonic()

    def show_progress(self, stage: str, progress: Progress) -> None:
        if time.monotonic() - self._updated >= _SECONDS_BETWEEN_UPDATES:
            tally = progress.stages[stage]
            self._move(progress.share_done, f"`{self._name}`, {stage}: {tally.ended} of {tally.total}")

    def show_summary(self, study: Published, computed: Mapping[str, int]) -> None:
        manifest = study.manifest
        facts = {
            "Dates": f"{len(manifest.dates)}, {min(manifest.dates)} to {max(manifest.dates)}",
            "Not yet scored": len(manifest.missing),
            "Computed": ", ".join(f"{count} {stage}" for stage, count in computed.items()) or "nothing",
            "Inputs": f"version {manifest.inputs_version}" + ", simulated" * manifest.simulated,
            "Factors": len(manifest.factors),
            "Factors and outputs skipped": len(manifest.skipped),
        }
        title = f"`{manifest.name}` version {manifest.version}"
        rows = "\n".join(f"- **{fact}**: {value}" for fact, value in facts.items())
        self._create("summary", "markdown", f"### {title}\n\n{rows}", f"Summary of {title}")
        # A table's cells are shown as plain text, whatever a recipe calls its models.
        figures = headline(study).with_columns(cs.float().round(4)).to_dicts()
        self._create("figures", "table", orjson.dumps(figures).decode(), f"Key figures of {title}")
        self._move(1, f"Published {title}")

    def _create(self, what: str, kind: str, data: Any, description: str) -> UUID:
        key = "-".join([*re.findall("[a-z0-9]+", self._name.lower()), what])
        artifact = ArtifactCreate(
            key=key, type=kind, data=data, description=description, flow_run_id=self._run
        )
        with get_client(sync_client=True) as client:
            return client.create_artifact(artifact).id

    def _move(self, share: float, description: str) -> None:
        with get_client(sync_client=True) as client:
            client.update_artifact(
                self._bar, ArtifactUpdate(data=round(100.0 * share, 1), description=description)
            )
        self._updated = time.monotonic()
