"""Registration to real X-rays. Angles are from the reference poses."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

import drrkit
from drrkit import Registration

from . import real_cases as real
from .workload import Data, Row

# Starts for each frame, from 10 degrees and 10 mm off, and from 30 degrees with no search.
NEAR_STARTS, FAR_STARTS = 3, 2


def row(name: str, results: Sequence[Registration], note: str = "") -> Row:
    degrees = np.array([real.degrees_off(each) for each in results])
    matched = np.array([each.matched for each in results])
    text = f"{len(results)} fits: median {np.median(degrees):.2f} degrees; "
    for label, chosen in (
        ("under 1.5", degrees < 1.5),
        ("under 2.5", degrees < 2.5),
        ("over 10", degrees > 10),
    ):
        text += f"{chosen.sum()} {label} ({matched[chosen].sum()} matched); "
    return Row(name, 1e6 * float(np.median([each.seconds for each in results])), note=text + note)


def from_starts(name: str, registrar: drrkit.Registrar, cases: Sequence[real.RealCase]) -> Iterator[Row]:
    near = [
        (case, case.solve(registrar, start=case.start(n, 10, 10)))
        for n, case in enumerate(list(cases) * NEAR_STARTS)
    ]
    mm = np.median([case.mm_off(result) for case, result in near])
    yield row(f"{name}, from 10 degrees and 10 mm", [result for _, result in near], f"median {mm:.2f} mm")
    far = [
        case.solve(registrar, start=case.start(n, 30, 10), starts=1)
        for n, case in enumerate(list(cases) * FAR_STARTS)
    ]
    yield row(f"{name}, one start at 30 degrees", far)
    yield row(f"{name}, from anywhere", [case.solve(registrar, anywhere=True) for case in cases])


def biplane(folder: Path, device: str) -> Iterator[Row]:
    mesh, cases = real.knee_biplane(folder)
    registrar = drrkit.Registrar(mesh, device)
    both = [case.solve(registrar) for case in cases]
    yield row("femur, two views", both)
    yield row("femur, two views, from anywhere", [case.solve(registrar, anywhere=True) for case in cases])
    alone, depths = [], []
    for case, fit in zip(cases, both, strict=True):
        for view in range(2 if fit.matched else 0):
            alone.append(case.solve(registrar, slice(view, view + 1)))
            depths.append(abs(case.depth(alone[-1], view) - case.depth(fit, view)))
    yield row("femur, one of the two views", alone, f"depth {np.median(depths):.1f} mm from both views'")


def run(data: Data) -> Iterator[Row]:
    if data.xrays is None:
        return
    yield from biplane(data.xrays, data.device)
    for part, name in (("fem", "femur"), ("tib", "tibia")):
        mesh, cases = real.knee_single(data.xrays, part)
        yield from from_starts(f"{name}, one view", drrkit.Registrar(mesh, data.device), cases)
    for name, load in (("cylinder", real.cylinder), ("head_scout", real.head_scout)):
        if (data.xrays / name).is_dir():
            ct, cases = load(data.xrays)
            yield from from_starts(name, drrkit.Registrar(ct, data.device), cases)
