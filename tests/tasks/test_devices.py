import pytest

from configs.load import load_recipe
from factorglass.errors import SettingsError
from tasks.devices import hardware_for, settle_device

ONE_DAY, POOLED = 2_400 * 37, 3_000_000 * 70


@pytest.mark.parametrize(
    ("device", "gpu_at_hand", "cells", "expected"),
    [
        ("auto", True, ONE_DAY, "cpu"),
        ("auto", True, POOLED, "cuda"),
        ("auto", False, POOLED, "cpu"),
        ("cpu", True, POOLED, "cpu"),
        ("cuda", True, ONE_DAY, "cuda"),
    ],
)
def test_the_device_follows_the_setting_and_the_size(device, gpu_at_hand, cells, expected):
    recipe = settle_device(load_recipe("daily-plain", [f"execution.device={device}"]), gpu_at_hand)
    assert hardware_for(recipe, cells, 1).device == expected


def test_only_xgboost_takes_a_gpu():
    recipe = load_recipe("daily-plain", ["execution.device=cuda", "models.xgboost=null"])
    assert hardware_for(settle_device(recipe, True), POOLED, 1).device == "cpu"


@pytest.mark.parametrize(
    ("cells", "jobs", "threads"), [(POOLED, 1, 16), (POOLED, 3, 4), (POOLED, 20, 2), (ONE_DAY, 1, 2)]
)
def test_large_fits_share_the_idle_workers_cores(cells, jobs, threads):
    recipe = load_recipe("rolling", ["execution.workers=8", "execution.threads=2"])
    assert hardware_for(recipe, cells, jobs).threads == threads


def test_cuda_without_a_gpu_is_refused():
    with pytest.raises(SettingsError, match="no CUDA GPU"):
        settle_device(load_recipe("daily-plain", ["execution.device=cuda"]), False)
