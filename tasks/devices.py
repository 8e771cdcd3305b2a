"""Which device a fit runs on, and with how many threads."""

from dataclasses import replace

from configs.recipe import Recipe
from factorglass.errors import SettingsError
from factorglass.fitting.trials import Hardware
from factorglass.gpu import NO_GPU
from tasks.jobs import GPU

# The cores win on one day's 60,000 cells and the GPU on a pooled fit's 200 million. This lies between.
GPU_CELLS = 5_000_000
THREAD_CELLS = 1_000_000


def settle_device(recipe: Recipe, gpu_at_hand: bool) -> Recipe:
    """Where there is no GPU, `auto` becomes `cpu` and `cuda` is refused."""
    execution = recipe.execution
    if gpu_at_hand:
        return recipe
    if execution.device == "cuda":
        cause = (
            f"no worker of {execution.dask} has a GPU. Start one with `--resources {GPU.upper()}=1`"
            if execution.dask
            else f"{NO_GPU}. Run it on one that has"
        )
        raise SettingsError(f"`execution.device` is cuda, but {cause}, or use --set execution.device=auto.")
    return recipe.model_copy(update={"execution": replace(execution, device="cpu")})


def hardware_for(recipe: Recipe, cells: int, jobs: int) -> Hardware:
    """For a recipe whose device is settled. `cells` is the job's rows times its features.

    Where fewer `jobs` wait than this machine does at once, large ones share the cores that would be idle.
    """
    execution = recipe.execution
    gains = execution.device == "cuda" or (execution.device == "auto" and cells >= GPU_CELLS)
    can = any(spec.kind == "xgboost" for spec in recipe.models.values())
    shares = max(1, execution.at_once // jobs) if cells >= THREAD_CELLS and not execution.dask else 1
    return Hardware(execution.threads * shares, "cuda" if gains and can else "cpu")
