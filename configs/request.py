"""One run of a study."""

from datetime import date
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from configs.recipe import Recipe


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    store: Path
    recipe: Recipe
    """Its `name` is the one to publish under."""
    start: date | None = None
    end: date | None = None
    replace: bool = False
    """Start the name afresh, whatever it was bound to."""
    append: bool = False
    """Add only what is missing, and restate nothing."""
    inputs_version: int | None = None
    """The snapshot of the inputs to read; the latest unless set."""
