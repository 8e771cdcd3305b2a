"""`factorglass serve`."""

import os
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from deployments.schedules import DAILY_CRON, MONTHLY_CRON, YEARLY_CRON
from factorglass.errors import InputError, SettingsError
from factorglass_cli.options import StorePath, console

if TYPE_CHECKING:
    from prefect.deployments.runner import RunnerDeployment

# A long backfill must not hold up the evening's update.
_RUNS_AT_ONCE = 4
Studies = Annotated[
    list[str], typer.Option(metavar="STUDY", help="A published name or a recipe, or `none`. Repeatable.")
]
Schedule = Annotated[str, typer.Option(metavar="CRON", help="In Shanghai time.")]


def serve(
    store: StorePath,
    data: Annotated[
        list[Path] | None, typer.Option(help="A file or folder that every update ingests. Repeatable.")
    ] = None,
    daily: Studies = ["daily"],  # noqa: B006
    monthly: Studies = ["rolling"],  # noqa: B006
    yearly: Studies = ["monthly-xgboost"],  # noqa: B006
    daily_cron: Schedule = DAILY_CRON,
    monthly_cron: Schedule = MONTHLY_CRON,
    yearly_cron: Schedule = YEARLY_CRON,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A setting for every run. Repeatable."),
    ] = None,
    host: Annotated[str, typer.Option(help="Beyond loopback needs Prefect's auth string.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535)] = 4200,
    pool: Annotated[str | None, typer.Option(help="Leave the runs to this work pool's workers.")] = None,
    gpu_pool: Annotated[str | None, typer.Option(help="A second work pool, for the retrains.")] = None,
) -> None:
    """Serve the scheduled updates and the backfill form, with Prefect's UI."""
    from configs.bound import continued_recipe
    from deployments.ui_server import api_with_ui
    from factorglass.store.store import Store

    opened, paths = Store(store), [path.expanduser().absolute() for path in data or ()]
    if not paths:
        opened.require()
    if absent := next((path for path in paths if not path.exists()), None):
        raise InputError(f"--data is {absent}, which doesn't exist.")
    if gpu_pool and not pool:
        raise SettingsError("--gpu-pool needs a --pool for the other runs.")
    asked = {
        "daily-update": (_located(daily), daily_cron),
        "monthly-retrain": (_located(monthly), monthly_cron),
        "yearly-retrain": (_located(yearly), yearly_cron),
    }
    for studies, _ in asked.values():
        for study in studies:
            continued_recipe(opened, study, changes or ())  # a mistake is told now, and not tonight
    # The UI keeps every task's log.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "WARNING")
    owns_server = not os.environ.get("PREFECT_API_URL")
    with api_with_ui(host, port) as wait_for_server:
        from deployments.catalogue import Scheduled, Site, deployments
        from flows.records import require_server

        updates = [Scheduled(name, *how, name != "daily-update") for name, how in asked.items()]
        served = deployments(Site(opened.root, paths, changes or (), pool, gpu_pool), updates)
        wait_for_server()
        require_server()
        if pool:
            _leave_to_pools(served, owns_server)
        else:
            _run_here(served)


def _located(studies: list[str]) -> list[str]:
    """A run may start in another folder, so a recipe file is named by its whole path."""
    return [str(Path(one).absolute()) if Path(one).is_file() else one for one in studies if one != "none"]


def _announce(served: "list[RunnerDeployment]") -> None:
    from prefect.settings import get_current_settings

    names = ", ".join(one.name for one in served)
    console().print(f"Deployed {names}.\nThe UI is at {get_current_settings().ui_url}")


def _run_here(served: "list[RunnerDeployment]") -> None:
    import asyncio

    from prefect.runner import Runner

    # Paused on shutdown, the schedules would drop the runs that an outage delays.
    runner = Runner(pause_on_shutdown=False, limit=_RUNS_AT_ONCE)
    for deployment in served:
        runner.add_deployment(deployment)
    _announce(served)
    asyncio.run(runner.start())


def _leave_to_pools(served: "list[RunnerDeployment]", owns_server: bool) -> None:
    from deployments.pools import deploy_to_pools

    pools = deploy_to_pools(served)
    _announce(served)
    # Without these, a worker wouldn't find this server, and would send Prefect's telemetry.
    environment = f"DO_NOT_TRACK=1 PREFECT_API_URL={os.environ['PREFECT_API_URL']}"
    for name in pools:
        console().print(f"Start its workers with: {environment} prefect worker start --pool {name}")
    if owns_server:
        threading.Event().wait()
