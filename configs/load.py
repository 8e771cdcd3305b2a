"""From a recipe's name or file, and `key=value` changes, to a checked `Recipe`."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from configs.messages import explain
from configs.recipe import Recipe
from factorglass.errors import SettingsError, nearest

SHIPPED = Path(__file__).parent / "recipes"
MAX_BYTES = 1_000_000
MAX_NESTING = 20
MAX_ANCESTORS = 10


def shipped_names() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.yaml"))


def load_recipe(source: str, changes: Sequence[str] = (), name: str | None = None) -> Recipe:
    """`source` is a shipped name or a YAML file. Every mistake is a SettingsError that names the setting."""
    return recipe_from(_with_ancestors(_locate(source, Path()), MAX_ANCESTORS), changes, name)


def recipe_from(settings: dict[str, Any], changes: Sequence[str], name: str | None) -> Recipe:
    """The changes are made in `settings` itself."""
    blend = _whole_blend(settings)
    for change in changes:
        path, equals, value = change.partition("=")
        keys = [key.strip() for key in path.split(".")]
        if not equals or not all(keys) or len(keys) > MAX_NESTING:
            raise SettingsError(f"A change is written key=value, such as label.horizon=5, not {change!r}.")
        _assign(settings, keys, _parse(value, f"The value of {path}"))
    _drop_orphaned_blend(settings, blend)
    if name:
        settings["name"] = name
    try:
        return Recipe.model_validate(settings)
    except ValidationError as error:
        raise SettingsError(explain(error, Recipe)) from None


def _locate(source: str, folder: Path) -> Path:
    if source.lower() in shipped_names():
        return SHIPPED / f"{source.lower()}.yaml"
    if (path := folder / Path(source).expanduser()).is_file():
        return path
    raise SettingsError(
        f"{source!r} is neither a shipped recipe nor a file. {nearest(source, shipped_names())}"
    )


def _with_ancestors(path: Path, allowed: int) -> dict[str, Any]:
    if path.stat().st_size > MAX_BYTES:
        raise SettingsError(f"{path} is over {MAX_BYTES:,} bytes, which is no recipe.")
    settings = _parse(path.read_bytes(), str(path))
    if not isinstance(settings, dict):
        raise SettingsError(f"{path} must hold settings, written `key: value`.")
    settings = {"name": re.sub(r"[^\w.+-]+", "-", path.stem).strip(".+-"), **settings}
    if (parent := settings.pop("extends", None)) is None:
        return settings
    if not allowed:
        raise SettingsError(
            f"Recipes extend each other in a circle, or over {MAX_ANCESTORS} deep, at {path}."
        )
    return _merged(_with_ancestors(_locate(str(parent), path.parent), allowed - 1), settings)


class _Loader(yaml.SafeLoader):
    """YAML's habit of keeping the last of two equal keys would silently drop a setting."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"`{key.value}` is set twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def _parse(text: str | bytes, where: str) -> Any:
    try:
        depth = 0
        for event in yaml.parse(text, _Loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_NESTING:
                raise SettingsError(f"{where} nests deeper than {MAX_NESTING} levels.")
            if isinstance(event, yaml.AliasEvent):
                raise SettingsError(
                    f"{where} has the YAML alias *{event.anchor}. Write the value out, or quote it."
                )
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f" on line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise SettingsError(f"{where} is not valid YAML{line}: {error.problem}.") from None
    except (yaml.YAMLError, ValueError) as error:
        raise SettingsError(f"{where} can't be read as UTF-8 YAML: {str(error).splitlines()[0]}.") from None


_NAMED_ENTRIES = ("models", "selectors", "blend", "formulas")


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    blend = _whole_blend(base)
    for key, value in changes.items():
        _overlay(base, [key], value)
    _drop_orphaned_blend(base, blend)
    return base


def _whole_blend(settings: dict[str, Any]) -> dict[str, Any] | None:
    """A copy of the blend, if each of its members is a model or its pruned refit."""
    blend, models, pruning = (settings.get(key, {}) for key in ("blend", "models", "pruning"))
    if not all(isinstance(part, dict) for part in (blend, models, pruning)):
        return None
    refits = [f"{model}-pruned" for model in models if pruning.get("method", "none") != "none"]
    return dict(blend) if all(member in (*models, *refits) for member in blend) else None


def _drop_orphaned_blend(settings: dict[str, Any], before: dict[str, Any] | None) -> None:
    """Taking out a model, or the pruning, takes out an untouched blend that needed it."""
    if before and settings.get("blend") == before and not _whole_blend(settings):
        settings["blend"] = {}


def _overlay(settings: dict[str, Any], keys: list[str], value: Any) -> None:
    if isinstance(value, dict) and value:
        for key, inner in value.items():
            _overlay(settings, [*keys, key], inner)
    else:
        _assign(settings, keys, value)


def _assign(settings: dict[str, Any], keys: list[str], value: Any) -> None:
    """Set one value. Null takes a model, selector, blend member or formula out."""
    section = settings
    for depth, key in enumerate(keys[:-1], 1):
        section = section.setdefault(key, {})
        if not isinstance(section, dict):
            raise SettingsError(f"`{'.'.join(keys[:depth])}` has no settings inside it. Set it as a whole.")
    if value is None and len(keys) == 2 and keys[0] in _NAMED_ENTRIES:
        if section.pop(keys[1], None) is None:
            raise SettingsError(f"`{keys[0]}` has no {keys[1]!r} to take out. {nearest(keys[1], section)}")
    else:
        section[keys[-1]] = value
