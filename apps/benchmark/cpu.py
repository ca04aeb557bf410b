"""The workloads on the CPU."""

from collections.abc import Iterator
from dataclasses import replace

import torch

import drrkit

from .peers import Nanodrr
from .plastimatch import plastimatch_orbit
from .timing import fastest, microseconds
from .workload import LARGE_BUDGET, Data, Reference, Row, arm, cameras


def run(data: Data) -> Iterator[Row]:
    ct = data.ct
    yield Row("prepare", microseconds(lambda: drrkit.Projector(ct, "cpu").nbytes))
    yield Row(
        "remove the table", microseconds(lambda: drrkit.remove_table(ct)), note="(target 1 s on two cores)"
    )
    projector = drrkit.Projector(ct, "cpu")

    def measure(name: str, views: list[drrkit.Camera], reference: Reference) -> Row:
        each = microseconds(lambda: [projector.render(view) for view in views]) / len(views)
        return Row(name, each, reference.error(torch.from_numpy(projector.render(views))))

    count = 16
    orbit = [arm(ct, 256).camera(-90 - 360 * i / count).mirrored() for i in range(count)]
    reference = Reference(ct, orbit, "cpu", stride=16)
    row = measure("a 256x256 view of an orbit", orbit, reference)
    row.peer_time, images = plastimatch_orbit(ct, count, 256)
    row.peer, row.peer_error = "plastimatch drr", reference.error(images)
    yield replace(row, target=5)
    # It takes seconds for a view, so one stands for all.
    peer = Nanodrr(ct, orbit[1:2], "cpu")
    peer_error = peer.match(Reference(ct, orbit[1:2], "cpu", stride=16), row.error or 0)
    peer_time = fastest([lambda: peer(peer.poses)])[0]
    yield replace(row, peer=str(peer), peer_time=peer_time, peer_error=peer_error)

    tilted = cameras(ct, count, turn=180)
    reference = Reference(ct, tilted, "cpu", stride=16)
    usual = measure("a 256x256 view, all round and tilted", tilted, reference)
    yield usual
    projector = drrkit.Projector(ct, "cpu", memory=LARGE_BUDGET)
    preparing = fastest([lambda: projector.nbytes], 1)[0]
    row = measure("the same, with 4 GB", tilted, reference)
    views = preparing / max(usual.time - row.time, 1)
    yield replace(row, note=f"prepared in {preparing / 1e6:.1f} s; pays after {views:,.0f} views")
