"""What new scores must pass before they replace a published version."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field


@dataclass(frozen=True)
class Gate:
    min_coverage: Annotated[float, Field(ge=0, le=1)] = 0.4
    """The least share of the stocks that the nearest published date had."""
