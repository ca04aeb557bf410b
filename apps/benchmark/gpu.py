"""The projector's workloads on a GPU."""

import statistics
import timeit
from collections.abc import Callable, Iterator, Sequence
from statistics import median

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.nn.functional import interpolate

import drrkit
from drrkit.torch import Projector, attenuation, backproject, camera_tensors, project

from .fetch_rate import fetches_per_microsecond
from .peers import Astra, Diffdrr, Flashdrr, Nanodrr, Peer
from .timing import microseconds
from .workload import SDD, Data, Reference, Row, cameras

Render = Callable[[Tensor], Tensor]
Views = Sequence[drrkit.Camera]
ALL_PEERS = (Nanodrr, Flashdrr, Astra, Diffdrr)


def renderer(
    ct: drrkit.Volume, views: Views, quality: str = "standard", memory: float | None = None
) -> tuple[Render, Tensor]:
    """A projector on the GPU as a function of the poses, and the views' poses."""
    width, height = views[0].width, views[0].height
    projector = Projector(ct, width=width, height=height, sdd=SDD, quality=quality, memory=memory).cuda()
    poses, K = camera_tensors(views, "cuda")
    return lambda p: projector(p, K), poses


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
    views: Views,
    targets: Sequence[float | None] = (None,),
    quality: str = "standard",
    peers: Sequence[type[Peer]] = (Nanodrr, Flashdrr, Astra),
    memory: float | None = None,
) -> Iterator[Row]:
    """`targets` are against nanodrr: for the image and, if there is a second, with the backward pass."""
    render, poses = renderer(ct, views, quality, memory)
    reference = Reference(ct, views, "cuda", 2 if len(views) > 1 else 1)
    made = [kind(ct, views, "cuda") for kind in peers]
    labels = name, f"{name}, pose backward"
    for timer, label, target in zip((forward_time, backward_time), labels, targets, strict=False):
        # A pass with derivatives keeps to thinner layers, and so has an error of its own.
        error = reference.error(render(poses.clone().requires_grad_(timer is backward_time)))
        time = timer(render, poses)
        for peer in made:
            if timer is forward_time or peer.has_pose_gradient:
                peer_error = peer.match(reference, error)
                wanted = target if isinstance(peer, Nanodrr) else None
                yield Row(label, time, error, str(peer), timer(peer, poses), peer_error, target=wanted)


class Doubling(torch.autograd.Function):
    """What any node costs that is written in Python."""

    @staticmethod
    def forward(ctx: object, x: Tensor) -> Tensor:
        return 2 * x

    @staticmethod
    def backward(ctx: object, *by_outputs: Tensor) -> Tensor:
        return 2 * by_outputs[0]


def one_view(ct: drrkit.Volume) -> Iterator[Row]:
    """The host bounds these, and much of its time goes to waking autograd's thread for the GPU."""
    view = cameras(ct, 1, 200)
    render, poses = renderer(ct, view)

    def beyond_torch(name: str) -> Row:
        """They take turns, since that waking varies by more than they differ."""
        calls = render, Doubling.apply, lambda p: 2 * p
        turns = [[backward_time(call, poses) for call in calls] for _ in range(7)]
        ours, python = ([turn[n] - turn[-1] for turn in turns] for n in (0, 1))
        note = (
            f"(from {min(ours):.0f} to {max(ours):.0f}; 2 * x as a Python Function is {median(python):.0f})"
        )
        return Row(name, median(ours), note=note)

    yield from compare("one 200x200 view", ct, view, (6, 10), peers=ALL_PEERS)
    yield beyond_torch("its backward, beyond that of 2 * x")
    with torch.autograd.set_multithreading_enabled(False):
        _, backward = compare("one view, on one thread", ct, view, (None, None), peers=(Nanodrr,))
        rows = backward, beyond_torch("that, beyond 2 * x on one thread")
    yield from rows


def live(name: str, ct: drrkit.Volume, views: Views) -> Iterator[Row]:
    poses, K = camera_tensors(views, "cuda")
    mu, placement = attenuation(ct, "cuda"), poses.new_tensor(ct.world_from_index)

    def render(p: Tensor) -> Tensor:
        return project(mu, placement, p, K, width=views[0].width, height=views[0].height, sdd=SDD)

    reference = Reference(ct, views, "cuda", 2 if len(views) > 1 else 1)
    error = reference.error(render(poses))
    forward, backward = forward_time(render, poses), backward_time(render, poses, mu)
    for kind in (Nanodrr, Flashdrr, Astra):
        peer = kind(ct, views, "cuda")
        peer_error = peer.match(reference, error)
        yield Row(f"{name}, live volume", forward, error, str(peer), forward_time(peer, poses), peer_error)
        if kind is not Astra:
            theirs, target = backward_time(peer, poses, peer.mu), 3 if kind is Nanodrr else None
            yield Row(
                f"{name}, volume backward", backward, error, str(peer), theirs, peer_error, target=target
            )


def back_projection(ct: drrkit.Volume, views: Views) -> Row:
    """drrkit's is the exact transpose, so the peer's error is its distance from that."""
    peer = Astra(ct, views, "cuda")
    images, placement = peer(peer.poses)[:, None].contiguous(), peer.poses.new_tensor(ct.world_from_index)
    by_rows = images[:, 0].transpose(0, 1).contiguous()

    def ours() -> Tensor:
        return backproject(images, placement, peer.poses, peer.K, shape=peer.mu.shape, sdd=SDD)

    error = float((peer.backproject(by_rows) - ours()).norm() / ours().norm())
    theirs = microseconds(lambda: peer.backproject(by_rows))
    return Row("64 views about AP, back projection", microseconds(ours), None, str(peer), theirs, error)


def fetch_share(ct: drrkit.Volume, views: Views) -> Row:
    """Only the samples that count towards a pixel are counted, not those that idle lanes make."""
    samples = sum(map(drrkit.Projector(ct, "cuda").sample_count, views))
    time, rate = forward_time(*renderer(ct, views)), fetches_per_microsecond()
    share = samples / time / rate
    note = f"{samples / 1e6:.0f} M samples: {share:.1%} of {rate / 1e3:.0f} G fetches/s (target 80%)"
    return Row("64 views, share of the fetch rate", time, note=note)


def resampled(ct: drrkit.Volume, sides: ArrayLike) -> drrkit.Volume:
    """The same extent in about that many voxels along (i, j, k)."""
    size, finer = np.array(ct.grid.size), np.round(np.asarray(sides)).astype(int)
    mu = interpolate(attenuation(ct, "cuda")[None, None], tuple(finer[::-1].tolist()), mode="trilinear")
    scale = np.diag([*(size / finer), 1])
    scale[:3, 3] = (size / finer - 1) / 2
    return drrkit.Volume(mu[0, 0].cpu().numpy(), ct.world_from_index @ scale, "attenuation")


def run(data: Data) -> Iterator[Row]:
    ct = data.ct
    each = drrkit.Projector(ct, "cuda").nbytes / ct.voxels.size
    unused = [drrkit.Projector(ct, "cuda") for _ in range(7)]
    time = 1e6 * statistics.median(timeit.timeit(projector._prepared, number=1) for projector in unused)
    del unused
    yield Row("prepare", time, note=f"{each:.1f} bytes a voxel (targets 30 ms and 12)")
    near_ap = cameras(ct)
    yield from compare("64 views about AP", ct, near_ap, (7, 15), peers=ALL_PEERS)
    yield fetch_share(ct, near_ap)
    yield from compare("64 views all round", ct, cameras(ct, turn=180), (4,))
    yield from one_view(ct)
    yield from live("64 views about AP", ct, near_ap)
    yield from live("64 views all round", ct, cameras(ct, turn=180))
    yield back_projection(ct, near_ap)
    yield from compare("64 steep views", ct, cameras(ct, turn=180, tilt=60))
    yield from compare("64 views about AP, fast", ct, near_ap, quality="fast")
    fine = resampled(ct, np.multiply(ct.grid.size, list(ct.grid.spacing)))
    yield from compare("64 views about AP, 1 mm voxels", fine, near_ap)
