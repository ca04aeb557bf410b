"""The workloads on a GPU."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor

import drrkit
from drrkit.torch import Projector, attenuation, camera_tensors, project

from .peers import Nanodrr
from .timing import microseconds
from .workload import SDD, Reference, Row, cameras

Render = Callable[[Tensor], Tensor]


def forward_time(render: Render, poses: Tensor) -> float:
    return microseconds(lambda: render(poses))


def backward_time(render: Render, poses: Tensor, by: Tensor | None = None) -> float:
    """Forward and backward: by the poses, unless `by` is another tensor."""
    poses = poses.clone()
    by = (poses if by is None else by).requires_grad_()
    weights = torch.rand_like(render(poses))
    time = microseconds(lambda: torch.autograd.grad(render(poses), by, weights))
    by.requires_grad_(False)
    return time


def compare(
    name: str,
    ct: drrkit.Volume,
    views: list[drrkit.Camera],
    quality: str = "standard",
    backward: bool = False,
) -> Iterator[Row]:
    projector = Projector(ct, width=views[0].width, height=views[0].height, sdd=SDD, quality=quality).cuda()
    poses, K = camera_tensors(views, "cuda")
    reference = Reference(ct, views, "cuda")
    error = reference.error(projector(poses, K))
    peer = Nanodrr(ct, views, "cuda")
    peer_error = peer.match(reference, error)
    for timer in (forward_time, backward_time)[: 1 + backward]:
        label = name if timer is forward_time else "  with pose backward"
        yield Row(
            label, timer(lambda p: projector(p, K), poses), error, str(peer), timer(peer, poses), peer_error
        )


def live(ct: drrkit.Volume, views: list[drrkit.Camera]) -> Iterator[Row]:
    poses, K = camera_tensors(views, "cuda")
    mu, placement = attenuation(ct, "cuda"), poses.new_tensor(ct.world_from_index)

    def render(p: Tensor) -> Tensor:
        return project(mu, placement, p, K, width=views[0].width, height=views[0].height, sdd=SDD)

    reference = Reference(ct, views, "cuda")
    error = reference.error(render(poses))
    peer = Nanodrr(ct, views, "cuda")
    peer_error = peer.match(reference, error)
    yield Row(
        "64 views, live volume",
        forward_time(render, poses),
        error,
        str(peer),
        forward_time(peer, poses),
        peer_error,
    )
    ours, theirs = backward_time(render, poses, mu), backward_time(peer, poses, peer.mu)
    yield Row("  with volume backward", ours, error, str(peer), theirs, peer_error)


def run(ct: drrkit.Volume) -> Iterator[Row]:
    each = drrkit.Projector(ct, "cuda").nbytes / ct.voxels.size
    yield Row(
        "prepare", microseconds(lambda: drrkit.Projector(ct, "cuda").nbytes), note=f"{each:.1f} bytes a voxel"
    )
    near_ap = cameras(ct)
    yield from compare("64 views within 30 degrees of AP", ct, near_ap, backward=True)
    yield from compare("64 views all round", ct, cameras(ct, turn=180))
    yield from compare("64 steep views", ct, cameras(ct, turn=180, tilt=60))
    yield from compare("64 views within 30 degrees, fast", ct, near_ap, "fast")
    yield from compare("one 200x200 view", ct, cameras(ct, 1, 200), backward=True)
    yield from live(ct, near_ap)
