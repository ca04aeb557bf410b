"""Scenes with physics in torch's graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function

from .. import _core, _simulator
from .._core import Body, Pass, Physics, Scene, Volume
from .._simulator import Layout, Radiographs, output_layout
from ._autograd import NoSecondDerivative, is_under_transform, saveable
from ._calls import lend, stream_of
from ._module import SnapshotModule, check_tensors


def allocate(like: Tensor, layout: Layout) -> list[Any]:
    return [each and like.new_empty(each[0], dtype=torch.bool if each[1] else like.dtype) for each in layout]


@dataclass(frozen=True)
class _Call:
    """The arguments that have no gradient."""

    scene: _core.PreparedScene
    size: tuple[int, int, float]
    spectrum: Tensor | None
    photons: Tensor | None
    samples: Tensor | None
    seed: int
    layout: Layout

    def workspace(self, poses: Tensor, kind: Pass) -> Tensor:
        count = len(poses) if poses.ndim == 3 else 0
        size = self.scene.workspace_bytes(count, *self.size[:2], kind, 8 * poses.element_size())
        return poses.new_empty(size, dtype=torch.uint8)

    def inputs(
        self, poses: Tensor, K: Tensor, motions: Tensor | None, fractions: Tensor | None
    ) -> tuple[Any, Any, Any, Any]:
        exposures = motions, self.spectrum, self.photons, self.samples, fractions
        return self.size, lend(poses), lend(K), [lend(each) for each in exposures]

    def forward(self, kind: Pass, poses: Tensor, *others: Any) -> list[Any]:
        """The fields of Radiographs, and the workspace."""
        outputs = allocate(poses, self.layout)
        workspace = self.workspace(poses, kind)
        lent = [lend(each) for each in outputs]
        self.scene.forward(
            *self.inputs(poses, *others), self.seed, lent, lend(workspace), kind, stream_of(poses)
        )
        return [*outputs, workspace]


class _Gradients(NoSecondDerivative):
    @staticmethod
    def forward(
        call: _Call, wanted: Sequence[bool], record: Tensor, gradient: Tensor, *inputs: Any
    ) -> tuple[Any, ...]:
        poses, _, motions, fractions = inputs
        count = len(poses)
        shapes = (
            (count, 4, 4),
            (count, 3, 3),
            () if motions is None else (count, *motions.shape[-3:]),
            () if fractions is None else fractions.shape,
        )
        results = [
            poses.new_empty(shape) if needed else None for shape, needed in zip(shapes, wanted, strict=True)
        ]
        workspace = call.workspace(poses, Pass.backward)
        lent = [lend(each) for each in results]
        call.scene.backward(
            *call.inputs(*inputs), lend(record), lend(gradient), lent, lend(workspace), stream_of(poses)
        )
        return tuple(results)


class _Simulation(Function):
    @staticmethod
    def forward(call: _Call, *inputs: Any) -> tuple[Any, ...]:
        return tuple(call.forward(Pass.recorded, *inputs))

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        ctx.call, *matrices, ctx.fractions = inputs  # no derivative reads the fractions' values again
        ctx.save_for_backward(output[-1], *map(saveable, matrices))
        ctx.mark_non_differentiable(*(each for each in output[1:] if each is not None))
        ctx.set_materialize_grads(False)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor | None, *unused: Any) -> Any:
        if gradient is None:
            return (None,) * 5
        record, *matrices = ctx.saved_tensors
        inputs = *matrices, ctx.fractions
        results = _Gradients.apply(ctx.call, ctx.needs_input_grad[1:], record, gradient, *inputs)
        return None, *(
            r if r is None else r.sum_to_size(x.shape) for r, x in zip(results, inputs, strict=True)
        )


class Simulator(SnapshotModule[_simulator.Simulator]):
    """A snapshot of a scene and its physics, prepared once for the device that the module is on.

    Its images are differentiable in the pose, in K, in the motions and in a live body's fractions.
    """

    def __init__(
        self,
        scene: Scene | Body | Volume,
        physics: Physics | None = None,
        *,
        width: int,
        height: int,
        sdd: float,
        quality: str = "standard",
    ):
        super().__init__(_simulator.Simulator(scene, physics, "cpu", quality), width, height, sdd)

    @property
    def target_names(self) -> list[str]:
        return self._snapshot.target_names

    @property
    def landmark_names(self) -> list[str]:
        return self._snapshot.landmark_names

    def forward(self, world_from_camera: Tensor, K: Tensor, **exposures: Any) -> Tensor:
        """[B, 4, 4] and [3, 3] or [B, 3, 3] -> [B, 1, H, W]. The keywords are those of `render`."""
        images: Tensor = self.render(world_from_camera, K, **exposures).images
        return images

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def render(
        self,
        world_from_camera: Tensor,
        K: Tensor,
        *,
        motions: Tensor | None = None,
        spectrum: Tensor | None = None,
        photons: Tensor | None = None,
        samples: Tensor | None = None,
        fractions: Tensor | None = None,
        seed: int = 0,
        lengths: bool = False,
        masks: bool = False,
        shares: bool = False,
        landmarks: bool = False,
    ) -> Radiographs[Tensor]:
        """The images, and the targets that are asked for. Only the images have gradients.

        Args:
            motions: [objects, 4, 4] or [B, objects, 4, 4]: the motion of the world that moves each object.
            spectrum: int64 [B]: each view's number among the physics' spectra.
            photons: [B], in place of the physics' own.
            samples: int64 [B]. With the seed, they decide the noise. By default they are 0, 1, 2, ...
            fractions: the live body, [materials, k, j, i]: each material's density, relative to its own.
        """
        given = {
            "motions": motions,
            "spectrum": spectrum,
            "photons": photons,
            "samples": samples,
            "fractions": fractions,
        }
        check_tensors(
            world_from_camera=world_from_camera, K=K, **{k: v for k, v in given.items() if v is not None}
        )
        if photons is not None and photons.requires_grad and torch.is_grad_enabled():
            raise _core.InvalidArgument("photons has no gradient; detach it")
        scene = self._snapshot._prepared()
        count = len(world_from_camera) if world_from_camera.ndim == 3 else 0
        names = len(scene.target_names), len(scene.landmark_names)
        layout = output_layout(count, self.width, self.height, *names, (lengths, masks, shares, landmarks))
        by_view = (None if each is None else each.contiguous() for each in (spectrum, photons, samples))
        call = _Call(
            scene,
            (self.width, self.height, self.sdd),
            next(by_view),
            next(by_view),
            next(by_view),
            seed,
            layout,
        )
        inputs = world_from_camera, K, motions, fractions
        is_recorded = torch.is_grad_enabled() and any(x is not None and x.requires_grad for x in inputs)
        if is_recorded or is_under_transform():
            return Radiographs(*_Simulation.apply(call, *inputs)[:-1])
        return Radiographs(*call.forward(Pass.plain, *inputs)[:-1])
