"""Simulated registrations. Errors are the 3D mTRE over bone, in the camera's frame."""

import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

import drrkit

from . import adam
from .cases import Case, Cases
from .workload import Data, Row

# The peer takes seconds for a case, so it gets fewer; its settings are chosen on yet others.
PEER_CASES, TUNING_CASES = 10, 2


class Outcome(NamedTuple):
    error: float
    converged: bool
    microseconds: float
    uncertainty: float


def solve(registrar: drrkit.Registrar, cases: Cases, case: Case, views: int) -> Outcome:
    start = time.perf_counter()
    result = registrar.solve(case.xrays[:views], case.start[:views])
    took = 1e6 * (time.perf_counter() - start)
    error = cases.mtre(result.cameras[0], case.truth[0])
    return Outcome(error, result.converged, took, result.bodies[0].uncertainty.mm)


def summary(errors: Sequence[float]) -> str:
    good = sum(error < 1 for error in errors)
    return f"{good} of {len(errors)} under 1 mm, median {np.median(errors):.3f} mm"


def beside_adam(data: Data, cases: Cases, batch: Sequence[Case], ours: Sequence[Outcome]) -> Row:
    peers = adam.pyramid(data.ct, batch[0].truth[0])

    def errors(some: Sequence[Case], settings: adam.Settings) -> list[float]:
        return [cases.mtre(adam.register(data.ct, case, peers, settings), case.truth[0]) for case in some]

    tuning = [cases.make(10**6 + seed) for seed in range(TUNING_CASES)]
    best = min(adam.CHOICES, key=lambda settings: float(np.log(errors(tuning, settings)).sum()))
    start = time.perf_counter()
    theirs = errors(batch, best)
    took = 1e6 * (time.perf_counter() - start) / len(batch)
    our_time = float(np.mean([each.microseconds for each in ours]))
    note = f"ours {summary([each.error for each in ours])}; theirs {summary(theirs)}, {best}"
    return Row("registration", our_time, peer=f"{peers[0]}, Adam", peer_time=took, note=note)


def anywhere(name: str, ct: drrkit.Volume, data: Data) -> Iterator[Row]:
    cases, registrar = Cases(ct, data.device), drrkit.Registrar(ct, data.device)
    for field in (160, 300):
        batch = (cases.make_anywhere(seed, field) for seed in range(data.cases))
        results = [(case, registrar.solve(case.xrays, case.start, anywhere=True)) for case in batch]
        errors = np.array([cases.mtre(result.cameras[0], case.truth[0]) for case, result in results])
        matched, times = np.array([(result.matched, 1e6 * result.seconds) for _, result in results]).T
        right, wrong = errors < 2, errors > 5
        note = f"{right.sum()} of {len(errors)} within 2 mm (target 97%), median {np.median(errors):.2f} mm; "
        note += f"matched: {matched[right].sum():.0f} of those, {matched[wrong].sum():.0f} over 5 mm; "
        yield Row(
            f"{name} from anywhere, {field} mm field",
            float(np.median(times)),
            note=f"{note}95% in {np.percentile(times, 95):,.0f} us",
        )


def run(data: Data) -> Iterator[Row]:
    cases, registrar = Cases(data.ct, data.device), drrkit.Registrar(data.ct, data.device)
    near = [cases.make(seed) for seed in range(data.cases)]
    far = [cases.make(data.cases + seed, 60, 100) for seed in range(data.cases)]
    solve(registrar, cases, near[0], 1)
    far = [case for case in far if case.start[0].sees(data.ct.grid)]
    one, two, from_far = (
        [solve(registrar, cases, case, views) for case in batch]
        for batch, views in ((near, 1), (near, 2), (far, 1))
    )
    named = {"one view": one, "two views": two, "one view, starts 60 degrees and 100 mm off": from_far}
    for name, outcomes in named.items():
        errors, _, times, stated = zip(*outcomes, strict=True)
        note = f"{summary(errors)}, stated {np.median(stated):.3f}; slowest {max(times):,.0f} us"
        yield Row(name, float(np.median(times)), note=note)
    single = one + from_far
    wrong = [each.converged for each in single if 5 < each.error < np.inf]
    right = [each.converged for each in single if 0 < each.error < 1]
    note = f"not converged: {wrong.count(False)} of {len(wrong)} over 5 mm (target 90%), "
    note += f"{right.count(False)} of {len(right)} under 1 mm (5%)"
    yield Row("the verdict on one view", float(np.median([each.microseconds for each in single])), note=note)
    yield from anywhere("the CT", data.ct, data)
    if data.pelvis is not None:
        yield from anywhere("the pelvis", data.pelvis.volume, data)
    if data.device == "cuda":
        yield beside_adam(data, cases, near[:PEER_CASES], one[:PEER_CASES])
