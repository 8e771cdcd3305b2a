"""What new scores must pass before they replace a published version."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field


@dataclass(frozen=True)
class Gate:
    min_coverage: Annotated[float, Field(ge=0, le=1)] = 0.4
    """The least share of the stocks that the nearest published dates had. July 2015 suspended half."""
    max_tied: Annotated[float, Field(gt=0, le=1)] = 0.95
    """A model is flat on a date if more than this share of the stocks have one and the same score."""
