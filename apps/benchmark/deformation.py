"""Bent rays at 256x256, and deformable registration."""

from collections.abc import Iterator

import numpy as np
import torch

import drrkit
import drrkit.torch as dt

from .pelvis import BONES, PelvisCases
from .timing import microseconds
from .workload import SDD, Data, Row, cameras


def rendering(data: Data) -> Iterator[Row]:
    model = dt.DeformationModel(data.ct).cuda()
    poses, K = dt.camera_tensors(cameras(data.ct), "cuda")
    seeds = torch.arange(len(poses), device="cuda")
    projectors = {
        quality: dt.Projector(data.ct, width=256, height=256, sdd=SDD, quality=quality).cuda()
        for quality in ("exact", "standard", "fast")
    }

    def render(quality: str, u: torch.Tensor, poses: torch.Tensor = poses) -> torch.Tensor:
        images: torch.Tensor = projectors[quality](
            poses, K[: len(poses)], displacement=u, world_from_field=model.world_from_field
        )
        return images

    fields = model(warp=12, seed=seeds)
    yield Row("a random warp's field", microseconds(lambda: model(warp=12, seed=seeds)) / len(poses))
    exact = render("exact", fields)
    for quality in "standard", "fast":
        time = microseconds(lambda: render(quality, fields)) / len(poses)  # noqa: B023
        error = float((render(quality, fields) - exact).norm() / exact.norm())
        note = f"{1e6 / time:,.0f} views/s" + (" (target 8,000)" if quality == "standard" else "")
        yield Row(f"a view with its own field, {quality}", time, error, note=note)

    u, prepared = fields[0].clone().requires_grad_(), drrkit.Projector(data.ct, "cuda").nbytes
    for name, by_pose in ("the field's gradient", False), ("the pose's gradient too", True):
        two = poses[:2].clone().requires_grad_(by_pose)

        def both_passes(two: torch.Tensor = two) -> None:
            torch.autograd.grad(render("standard", u, two).square().sum(), (u, two)[: 1 + two.requires_grad])

        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        time = microseconds(both_passes)
        used = torch.cuda.max_memory_allocated() - before + prepared
        yield Row(f"two views, with {name}", time, note=f"{used / 1e6:.0f} MB (target 1,500 us, 1 GB)")


def registration(body: drrkit.Body, count: int, device: str) -> Row:
    cases = PelvisCases(body, device)
    registrar = drrkit.Registrar(body, groups=BONES, deformable=True, device=device)
    errors, seconds = [], []
    for seed in range(count):
        case = cases.make(seed)
        result = registrar.solve(case.xrays, cases.cameras)
        errors += cases.errors(result, case)
        seconds.append(result.seconds)
    note = (
        f"{np.mean(np.less(errors, 1.5)):.1%} of {len(errors)} bones within 1.5 mm (target 90%), "
        f"median {np.median(errors):.2f} mm; the slowest took {max(seconds[1:] or seconds):.2f} s"
    )
    return Row("four bones in two simulated views", 1e6 * float(np.median(seconds)), note=note)


def run(data: Data) -> Iterator[Row]:
    if data.device == "cuda":
        yield from rendering(data)
    if data.pelvis is not None:
        yield registration(data.pelvis, min(data.cases, 50), data.device)
