"""A job's scenes from cameras of the caller's, in torch's graph."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import _core
from .._batch import specs_of
from .._simulator import Radiographs
from ._autograd import apply
from ._simulation import INPUTS, Simulation, differentiable_first, new_key
from ._tensors import lend, stream_of


@dataclass(eq=False)
class _Scene:
    """Stands for a Simulator's snapshot."""

    prepared: _core.PreparedScene

    def _prepared(self) -> _core.PreparedScene:
        return self.prepared


def _inputs_of(run: _core.Run, poses: Tensor) -> dict[str, Tensor]:
    shots = run.shots
    inputs = {
        "sdd": poses.new_tensor([shot.camera.sdd for shot in shots]),
        "spectrum": poses.new_tensor([shot.spectrum for shot in shots], dtype=torch.int64),
        "samples": poses.new_tensor([shot.sample for shot in shots], dtype=torch.int64),
    }
    if shots[0].photons is not None:
        inputs["photons"] = poses.new_tensor([shot.photons for shot in shots])
    if shots[0].motions:
        inputs["motions"] = poses.new_tensor(
            np.array([[each.matrix for each in shot.motions] for shot in shots])
        )
    if model := run.model:
        fields = inputs["displacement"] = poses.new_empty(len(shots), 3, *model.grid.size[::-1])
        scratch = poses.new_empty(model.scratch_bytes(len(shots)), dtype=torch.uint8)
        run.fill_fields(lend(fields), lend(scratch), stream_of(poses))
        inputs["world_from_field"] = poses.new_tensor(model.grid.world_from_index)
    return inputs


@torch.compiler.disable  # type: ignore[untyped-decorator]
def render_runs(job: _core.Job, draw: _core.Draw, poses: Tensor, K: Tensor) -> Radiographs[Tensor]:
    runs = draw.runs
    counts = [len(run.shots) for run in runs]
    results = []
    for run, own_poses, own_K in zip(runs, poses.split(counts), K.split(counts), strict=True):
        specs = specs_of(job, len(own_poses))
        names, differentiable = differentiable_first(specs, target_gradients=True)
        settings = [shot.settings for shot in run.shots]
        scene: Any = _Scene(run.simulator)
        simulation = Simulation(
            new_key(scene),
            job.width,
            job.height,
            1.0,  # any sdd will do, since each view has its own among the inputs
            names,
            list(settings[0]),
            draw.seed,
            differentiable=differentiable,
            specs=[specs[name] for name in names],
            snapshot=scene,
        )
        inputs = _inputs_of(run, poses) | {"world_from_camera": own_poses, "K": own_K}
        tables = [poses.new_tensor([each[name] for each in settings]) for name in settings[0]]
        results.append(apply(simulation, *map(inputs.get, INPUTS), *tables))
    return Radiographs(**dict(zip(names, map(torch.cat, zip(*results, strict=True)), strict=True)))
