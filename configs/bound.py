"""The recipe that a published name is bound to, so that it can go on without whoever first ran it."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from configs.load import load_recipe, recipe_from, shipped_names
from configs.messages import explain
from configs.recipe import Recipe
from factorglass.errors import SettingsError
from factorglass.store.store import Store


def named_recipe(store: Store, study: str, changes: Sequence[str] = (), name: str | None = None) -> Recipe:
    """The shipped recipe or the file that `study` names, or else the recipe published under that name."""
    only_a_name = study in store.folders() and study not in shipped_names() and not Path(study).is_file()
    if only_a_name and (latest := store.latest(study)):
        return recipe_from(latest.recipe, changes, name or study)
    return load_recipe(study, changes, name)


def continued_recipe(store: Store, study: str, changes: Sequence[str] = ()) -> Recipe:
    """`study` is a published name or a recipe.

    Once its name is published, the recipe and `changes` decide only what no name is bound to: where the work
    is done, the gate, and the vendors.
    """
    given = named_recipe(store, study, changes)
    if (latest := store.latest(given.name)) is None:
        return given
    unbound = {name: getattr(given, name) for name in Recipe.model_fields.keys() - given.binding().keys()}
    try:
        return Recipe.model_validate(latest.recipe | unbound)
    except ValidationError as error:
        raise SettingsError(
            f"{given.name!r} was published by another release: {explain(error, Recipe)}"
        ) from None


def changes_results(changes: Sequence[str]) -> bool:
    """Whether any of the `key=value` changes is to a setting that a name is bound to."""
    bound = load_recipe("daily").binding()
    return any(change.partition("=")[0].partition(".")[0].strip() in {*bound, "name"} for change in changes)
