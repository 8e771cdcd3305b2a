"""Whether this machine has a GPU. Asked for one that is absent, XGBoost would quietly use the CPU."""

import ctypes
import sys
from functools import cache

NO_GPU = "this machine has no CUDA GPU that XGBoost can use"


@cache
def has_gpu() -> bool:
    """The driver sees a device, within CUDA_VISIBLE_DEVICES, and is as new as XGBoost's build needs."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    devices, version = ctypes.c_int(), ctypes.c_int()
    if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(devices)) or not devices.value:
        return False
    driver.cuDriverGetVersion(ctypes.byref(version))
    import xgboost

    built_for = xgboost.build_info().get("CUDA_VERSION")
    return built_for is not None and built_for[0] <= version.value // 1000
