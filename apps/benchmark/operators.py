"""Free rays beside a camera's, and a batch of live volumes beside a peer's loop."""

from collections.abc import Callable, Iterator
from functools import partial

import torch
from torch import Tensor

import drrkit
from drrkit.torch import Projector, attenuation, camera_rays, camera_tensors, project, project_rays

from .gpu import backward_time, forward_time
from .peers import Nanodrr
from .timing import microseconds
from .workload import SDD, Data, Reference, Row, cameras

AS_CAMERAS = "the same as cameras"


def run(data: Data) -> Iterator[Row]:
    yield from free_rays(data.ct, data.device)
    yield from batch_of_volumes(data.ct, data.device)


def free_rays(ct: drrkit.Volume, device: str) -> Iterator[Row]:
    poses, K = camera_tensors(cameras(ct), device)
    mu, placement = attenuation(ct, device), poses.new_tensor(ct.world_from_index)
    starts, ends = camera_rays(poses, K, width=256, height=256, sdd=SDD)
    projector = Projector(ct, width=256, height=256, sdd=SDD).to(device)
    by_camera = partial(project, mu, placement, K=K, width=256, height=256, sdd=SDD)
    by_rays = partial(project_rays, mu, placement, starts)
    for name, own, pinhole in (
        ("live", forward_time(by_rays, ends), forward_time(by_camera, poses)),
        (
            "prepared",
            forward_time(partial(projector.project_rays, starts), ends),
            forward_time(partial(projector, K=K), poses),
        ),
    ):
        yield Row(f"64 views as free rays, {name}", own, peer=AS_CAMERAS, peer_time=pinhole, target=1 / 1.5)
    yield Row(
        "the live ones, volume backward",
        backward_time(by_rays, ends, mu),
        peer=AS_CAMERAS,
        peer_time=backward_time(by_camera, poses, mu),
    )


def as_cube(ct: drrkit.Volume, side: int) -> drrkit.Volume:
    """The same extent in `side` voxels along each axis."""
    voxels = torch.nn.functional.interpolate(torch.tensor(ct.voxels)[None, None], (side,) * 3, mode="area")
    spacing = [mm * count / side for mm, count in zip(ct.grid.spacing, ct.grid.size, strict=True)]
    grid = drrkit.Grid.centred((side, side, side), drrkit.Vector3D(spacing), ct.centre)
    return drrkit.Volume(voxels[0, 0], grid.world_from_index, "hu")


def peak_megabytes(call: Callable[[], object]) -> float:
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    call()
    return float(torch.cuda.max_memory_allocated() - before) / 1e6


def batch_of_volumes(ct: drrkit.Volume, device: str, count: int = 16, side: int = 128) -> Iterator[Row]:
    small = as_cube(ct, side)
    views = cameras(small, 8 * count, side, turn=180)
    poses, K = camera_tensors(views, device)
    poses, placement = poses.view(count, 8, 4, 4), poses.new_tensor(small.world_from_index)
    mu = attenuation(small, device).repeat(count, 1, 1, 1, 1).requires_grad_()

    def render(volumes: Tensor, poses: Tensor = poses) -> Tensor:
        return project(volumes, placement, poses, K[0], width=side, height=side, sdd=SDD)

    reference = Reference(small, views[:8], device, 2)
    error, peer = reference.error(render(mu)[0]), Nanodrr(small, views[:8], device)
    peer_error = peer.match(reference, error)

    def in_a_loop(volumes: Tensor) -> Tensor:
        return torch.stack(
            [peer.of_volume(each[None], own) for each, own in zip(volumes.unbind(), poses, strict=True)]
        )

    def step(call: Callable[[Tensor], Tensor]) -> None:
        torch.autograd.grad(call(mu).square().sum(), mu)

    own, other = partial(step, render), partial(step, in_a_loop)
    yield Row(
        f"{count} volumes of 8 views, forward and backward",
        microseconds(own),
        error,
        str(peer),
        microseconds(other),
        peer_error,
        note=f"{peak_megabytes(own):.0f} MB against {peak_megabytes(other):.0f} MB",
        target=10,
    )
    for planes in side, 4 * side:
        finer = as_cube(ct, planes)
        volume, grid = attenuation(finer, device), poses.new_tensor(finer.world_from_index)
        call = partial(
            project, volume, grid, poses[0].clone().requires_grad_(), K[0], width=side, height=side, sdd=SDD
        )
        yield Row(
            f"8 recorded views of {planes} planes", microseconds(call), note=f"{peak_megabytes(call):.1f} MB"
        )
