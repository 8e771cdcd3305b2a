"""Side-by-side timing, printed as a Markdown table."""

import argparse
import statistics
import time
from collections.abc import Callable, Mapping
from pathlib import Path


def arguments(description: str | None, repeats: int = 5) -> argparse.ArgumentParser:
    """The options that every benchmark takes."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="folder of market data")
    parser.add_argument("--repeats", type=int, default=repeats)
    return parser


def compare(
    title: str, contenders: Mapping[str, Callable[[], object]], repeats: int, *, warm_up: bool = True
) -> dict[str, float]:
    """Time the contenders in turns and print their medians, each as a multiple of the first one's."""
    if warm_up:
        for contender in contenders.values():
            contender()
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(repeats):
        for name, contender in contenders.items():
            started = time.perf_counter()
            contender()
            seconds[name].append(time.perf_counter() - started)
    medians = {name: statistics.median(times) for name, times in seconds.items()}
    first = next(iter(medians.values()))
    print(f"\n{title}\n\n| | Median, s | Range, s | Ratio |\n|---|---|---|---|")
    for name, times in seconds.items():
        spread = f"{min(times):.4g} to {max(times):.4g}"
        print(f"| {name} | {medians[name]:.4g} | {spread} | {medians[name] / first:.2f} |", flush=True)
    return medians
