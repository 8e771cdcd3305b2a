"""The deployments: three scheduled updates and a backfill, served here or by work pools."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prefect import Flow
from prefect.deployments.runner import RunnerDeployment
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType

from deployments.schedules import TIMEZONE
from factorglass.errors import SettingsError
from flows.backfill import backfill
from flows.update import update


@dataclass(frozen=True)
class Scheduled:
    name: str
    studies: Sequence[str]
    cron: str
    trains_at_scale: bool


@dataclass(frozen=True)
class Site:
    """What all deployments share. Paths are absolute, since a worker runs in a folder of its own."""

    store: Path
    data: Sequence[Path] = ()
    settings: Sequence[str] = ()
    cpu_pool: str | None = None
    gpu_pool: str | None = None


def deployments(site: Site, updates: Sequence[Scheduled]) -> list[RunnerDeployment]:
    shared = {"store": str(site.store), "settings": list(site.settings)}
    backfills = {"backfill": site.cpu_pool} | ({"backfill-gpu": site.gpu_pool} if site.gpu_pool else {})
    return [
        *(
            _deploy(
                update,
                one.name,
                (one.trains_at_scale and site.gpu_pool) or site.cpu_pool,
                parameters=shared | {"studies": list(one.studies), "data": list(map(str, site.data))},
                schedules=[_cron(one)],
            )
            for one in updates
        ),
        *(_deploy(backfill, name, pool, parameters=shared) for name, pool in backfills.items()),
    ]


def _cron(one: Scheduled) -> Any:
    try:
        return Cron(one.cron, timezone=TIMEZONE, slug=one.name)
    except ValueError:
        raise SettingsError(
            f"The schedule of {one.name} is {one.cron!r}, which is no cron line like '30 17 * * 1-5'."
        ) from None


def _deploy(flow: Flow[..., Any], name: str, pool: str | None, **options: Any) -> RunnerDeployment:
    # No concurrency limit: the store's locks make overlapping runs safe, and a killed run would hold a slot.
    deployment = flow.to_deployment(name, entrypoint_type=EntrypointType.MODULE_PATH, **options)
    assert isinstance(deployment, RunnerDeployment)
    deployment.work_pool_name = pool  # set even to None, so that going back to `serve` leaves the pool
    return deployment
