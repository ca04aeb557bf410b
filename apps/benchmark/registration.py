"""Simulated registrations. Errors are the 3D mTRE over bone, in the camera's frame."""

import time
from collections.abc import Iterator, Sequence

import numpy as np

import drrkit

from . import adam
from .cases import Case, Cases
from .workload import Data, Row

# The peer takes seconds for a case, so it gets fewer; its settings are chosen on yet others.
PEER_CASES, TUNING_CASES = 10, 2


def solve(
    registrar: drrkit.Registrar, cases: Cases, batch: Sequence[Case], views: int
) -> list[tuple[float, bool, float, float]]:
    """For each case: the error, whether it converged, the microseconds, and the stated uncertainty."""
    rows = []
    for case in batch:
        start = time.perf_counter()
        result = registrar.solve(case.xrays[:views], case.start[:views])
        took = 1e6 * (time.perf_counter() - start)
        rows.append(
            (
                cases.mtre(result.cameras[0], case.truth[0]),
                result.converged,
                took,
                result.bodies[0].uncertainty.mm,
            )
        )
    return rows


def summary(errors: Sequence[float]) -> str:
    return (
        f"{sum(error < 1 for error in errors)} of {len(errors)} under 1 mm, median {np.median(errors):.3f} mm"
    )


def beside_adam(
    data: Data, cases: Cases, batch: Sequence[Case], ours: Sequence[float], our_time: float
) -> Row:
    peers = adam.pyramid(data.ct, batch[0].truth[0])

    def errors(some: Sequence[Case], settings: adam.Settings) -> list[float]:
        return [cases.mtre(adam.register(data.ct, case, peers, settings), case.truth[0]) for case in some]

    tuning = [cases.make(10**6 + seed) for seed in range(TUNING_CASES)]
    best = min(adam.CHOICES, key=lambda settings: float(np.log(errors(tuning, settings)).sum()))
    start = time.perf_counter()
    theirs = errors(batch, best)
    took = 1e6 * (time.perf_counter() - start) / len(batch)
    return Row(
        "registration",
        our_time,
        None,
        f"{peers[0]}, Adam",
        took,
        note=f"ours {summary(ours)}; theirs {summary(theirs)}, {best}",
    )


def run(data: Data) -> Iterator[Row]:
    cases, registrar = Cases(data.ct, data.device), drrkit.Registrar(data.ct, data.device)
    near = [cases.make(seed) for seed in range(data.cases)]
    far = [cases.make(data.cases + seed, 60, 100) for seed in range(data.cases)]
    solve(registrar, cases, near[:1], 1)
    far = [case for case in far if case.start[0].sees(data.ct.grid)]
    results = [solve(registrar, cases, *each) for each in ((near, 1), (near, 2), (far, 1))]
    for name, rows in zip(
        ("one view", "two views", "one view, starts 60 degrees and 100 mm off"), results, strict=True
    ):
        errors, _, times, stated = zip(*rows, strict=True)
        yield Row(
            name,
            float(np.median(times)),
            note=f"{summary(errors)}, stated {np.median(stated):.3f}; slowest {max(times):,.0f} us",
        )
    wrong, right = (
        [row[1] for row in results[0] + results[2] if low < row[0] < high]
        for low, high in ((5, np.inf), (0, 1))
    )
    note = f"not converged: {wrong.count(False)} of {len(wrong)} over 5 mm (target 90%), "
    note += f"{right.count(False)} of {len(right)} under 1 mm (5%)"
    yield Row(
        "the verdict on one view", float(np.median([row[2] for row in results[0] + results[2]])), note=note
    )
    if data.device == "cuda":
        first = results[0][:PEER_CASES]
        yield beside_adam(
            data,
            cases,
            near[:PEER_CASES],
            [row[0] for row in first],
            float(np.mean([row[2] for row in first])),
        )
