"""The scheduled flow. It finds its dates from the data, so holidays and outages need no care."""

from collections.abc import Sequence
from pathlib import Path

from prefect import flow, get_run_logger

from configs.bound import continued_recipe
from configs.recipe import Recipe
from configs.request import Request
from factorglass.errors import FactorglassError, RunError
from factorglass.store.store import Store
from flows.launch import launch
from tasks.ingest import commit, stage
from tasks.prefect_task import stored_task


@flow(name="update", persist_result=False)
def update(store: str, studies: list[str], data: list[str], settings: list[str]) -> None:
    """Ingest the newest data, then add each study's missing dates. No published date is restated.

    Args:
        store: The store's folder.
        studies: Published names, or recipes. One that is not yet published starts with the newest date.
        data: Files or folders to ingest first.
        settings: Each is key=value. A published study takes only execution, gate and vendors.
    """
    opened = Store(store)
    recipes = [continued_recipe(opened, study, settings) for study in studies]
    if data:
        ingest_data(opened, [Path(path) for path in data], recipes)
    failures = []
    for recipe in recipes:
        try:
            launch(Request(store=opened.root, recipe=recipe, append=True))
        except FactorglassError as error:
            failures.append(f"{recipe.name}: {error}")
    if failures:
        raise RunError("\n".join(failures))


@stored_task(name="ingest")
def ingest_data(store: Store, paths: Sequence[Path], recipes: Sequence[Recipe]) -> None:
    vendors = [vendor for recipe in recipes for vendor in recipe.vendors]
    staged = stage(store, paths, [one for at, one in enumerate(vendors) if one not in vendors[:at]])
    snapshot = commit(store, staged)
    get_run_logger().info("\n".join([*staged.notes, f"The inputs are at version {snapshot.version}."]))
