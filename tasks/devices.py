"""Which device a fit runs on."""

from configs.recipe import Recipe
from factorglass.fitting.trials import Hardware


def hardware_for(recipe: Recipe, cells: int) -> Hardware:
    """`cells` is the job's rows times its features."""
    return Hardware(recipe.execution.threads, "cuda" if recipe.execution.device == "cuda" else "cpu")
