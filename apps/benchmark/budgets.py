"""What a memory budget buys and costs on a GPU."""

import time
from collections.abc import Iterator

import drrkit

from .gpu import compare, forward_time, renderer, resampled
from .workload import LARGE_BUDGET, Data, Reference, Row, cameras

BYTES_A_VOXEL = (3, 7.5, None, 30, 60)  # None is the default budget


def preparing(ct: drrkit.Volume) -> Iterator[Row]:
    """Each budget's time for a view, and the views after which its longer preparing has paid."""
    views = cameras(ct, turn=180)
    reference = Reference(ct, views[:8], "cuda", 4)
    budgets = [None if each is None else each * ct.voxels.size for each in BYTES_A_VOXEL]
    default_seconds = default_took = 0.0
    for memory in [*budgets, LARGE_BUDGET]:
        render, poses = renderer(ct, views, memory=memory)
        error, took = reference.error(render(poses)[:8]), forward_time(render, poses)
        start = time.perf_counter()
        taken = drrkit.Projector(ct, "cuda", memory=memory).nbytes
        seconds = time.perf_counter() - start
        note = f"{taken / 1e6:,.0f} MB, prepared in {1e3 * seconds:,.0f} ms"
        if memory is None:
            default_seconds, default_took = seconds, took
        elif took < default_took:
            batches = 1e6 * (seconds - default_seconds) / (default_took - took)
            note += f"; pays after {batches * len(views):,.0f} views"
        name = "the default budget" if memory is None else f"at most {memory / 1e6:,.0f} MB"
        yield Row(f"64 views all round, {name}", took, error, note=note)


def run(data: Data) -> Iterator[Row]:
    ct = data.ct
    yield from preparing(ct)
    yield from compare("64 views about AP, 4 GB", ct, cameras(ct), (17, None), memory=LARGE_BUDGET)
    yield from compare("64 views all round, 4 GB", ct, cameras(ct, turn=180), memory=LARGE_BUDGET)
    yield from compare("64 views about AP, fast, 4 GB", ct, cameras(ct), quality="fast", memory=LARGE_BUDGET)
    fine = resampled(ct, [size * mm for size, mm in zip(ct.grid.size, ct.grid.spacing, strict=True)])
    yield from compare("64 views about AP, 1 mm voxels, 4 GB", fine, cameras(ct), memory=LARGE_BUDGET)
