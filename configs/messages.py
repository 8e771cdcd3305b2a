"""pydantic's findings about settings, as one message."""

from typing import Any

from pydantic import BaseModel, ValidationError

from factorglass.errors import nearest

_UNKNOWN = ("extra_forbidden", "unexpected_keyword_argument")


def explain(error: ValidationError, model: type[BaseModel]) -> str:
    """The first mistake, by its dotted name. An unknown key comes first: it often causes the others."""
    findings = error.errors()
    finding = next((one for one in findings if one["type"] in _UNKNOWN), findings[0])
    place, known = _follow(model.model_json_schema(), finding["loc"])
    if finding["type"] in _UNKNOWN:
        unknown = str(finding["loc"][-1])
        return f"Unknown setting `{'.'.join([*place, unknown])}`. {nearest(unknown, known)}"
    name = ".".join(place)
    if finding["type"] == "value_error":
        problem = str(finding["ctx"]["error"])
        return f"In `{name}`: {problem}" if name else problem
    if finding["type"] == "missing":
        return f"The setting `{name}` is missing."
    alike = [one for one in findings if one["loc"][: len(place)] == finding["loc"][: len(place)]]
    wanted = ", or ".join(dict.fromkeys(one["msg"].removeprefix("Input should be ") for one in alike))
    wanted = wanted.replace("a valid tuple", "a list, such as [a, b]")
    lead = "should be " if finding["msg"].startswith("Input should be ") else "is wrong: "
    return f"`{name}` is {str(finding['input'])[:80]!r}, and {lead}{wanted}."


def _follow(schema: dict[str, Any], location: tuple[int | str, ...]) -> tuple[list[str], list[str]]:
    """The part of `location` that names settings, and the settings that exist at its end."""
    node, place = schema, []
    for step in (*location, None):
        node = node.get("anyOf", [node])[0]
        node = schema["$defs"][node["$ref"].rpartition("/")[2]] if "$ref" in node else node
        inner = node.get("properties", {}).get(step) or node.get("additionalProperties") or node.get("items")
        if step is None or not isinstance(inner, dict):
            break
        node = inner
        place.append(str(step))
    return place, list(node.get("properties", ()))
