"""The memory settings of a process that runs studies and nothing else."""

import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading_libraries() -> Iterator[None]:
    """Goes around the process's imports."""
    # glibc hands each day's freed arrays back to the system, and faulting them in again slows fits.
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold, libc = -1, -3, ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 128 << 20)
        libc.mallopt(mmap_threshold, 32 << 20)
    gc.disable()  # the libraries' objects all stay, so collecting among them only slows their import
    yield
    gc.freeze()
    gc.enable()
