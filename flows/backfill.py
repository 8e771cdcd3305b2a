"""The flow behind the backfill form."""

from datetime import date

from prefect import flow

from configs.bound import changes_results, continued_recipe, named_recipe
from configs.request import Request
from factorglass.store.store import Store
from flows.launch import launch


@flow(name="backfill", persist_result=False)
def backfill(
    *,
    recipe: str = "daily",
    start: date,
    end: date,
    settings: list[str],
    name: str = "",
    replace: bool = False,
    store: str,
) -> None:
    """Compute a range of dates from the stored inputs and publish them. Stale dates in it are restated.

    Args:
        recipe: A published study, a shipped recipe such as daily or rolling, or the path of a YAML file.
        start: The first date to score.
        end: The last date to score.
        settings: Changes to the recipe, each written key=value, such as label.horizon=5.
        name: The name to publish under. Leave it empty for the recipe's own.
        replace: Start the name afresh, dropping its dates and the recipe that it is bound to.
        store: The store's folder.
    """
    # The form's boxes take several lines, so pressing Enter leaves a line break.
    opened, recipe, name = Store(store.strip()), recipe.strip(), name.strip()
    continues = (
        recipe in opened.folders() and name in ("", recipe) and not replace and not changes_results(settings)
    )
    if continues:
        chosen = continued_recipe(opened, recipe, settings)
    else:
        chosen = named_recipe(opened, recipe, settings, name)
    launch(Request(store=opened.root, recipe=chosen, start=start, end=end, replace=replace))
