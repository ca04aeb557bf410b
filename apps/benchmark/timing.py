"""Wall time, from Python."""

import statistics
import time
import timeit
from collections.abc import Callable, Sequence

import torch


def microseconds(call: Callable[[], object], seconds: float = 0.3) -> float:
    """For each call, in the median of five runs that end by waiting for the GPU. A slow call gets two."""

    def run(count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            call()
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        return (time.perf_counter() - start) / count

    run(1)
    once = run(1)
    if once > seconds:
        return 1e6 * min(once, run(1))
    return 1e6 * statistics.median(run(max(1, round(seconds / 5 / once))) for _ in range(5))


def fastest(calls: Sequence[Callable[[], object]], rounds: int = 3) -> list[float]:
    """Each slow call's least microseconds. They take turns, so that a busy spell hits them alike."""
    times = [[timeit.timeit(call, number=1) for call in calls] for _ in range(rounds)]
    return [1e6 * min(each) for each in zip(*times, strict=True)]
