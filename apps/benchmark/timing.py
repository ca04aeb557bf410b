"""Wall time, from Python."""

import statistics
import time
from collections.abc import Callable

import torch


def microseconds(call: Callable[[], object], seconds: float = 0.3) -> float:
    """For each call, in the median of five runs of calls that end by waiting for the GPU."""

    def run(count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            call()
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        return (time.perf_counter() - start) / count

    run(2)
    count = max(1, round(seconds / 5 / run(1)))
    return 1e6 * statistics.median(run(count) for _ in range(5))
