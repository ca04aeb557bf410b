"""Scenes with physics in torch's graph."""

from collections.abc import Mapping
from typing import Any

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from .. import _simulator
from .._core import Body, DisplacementField, InvalidArgument, Material, Physics, Scene, Volume
from .._simulator import ArraySpec, Radiographs, SceneLayout, output_specs
from .._snapshot import Memory
from .._volume_batch import volume_batch
from ._autograd import apply
from ._displacement import field_inputs
from ._module import SnapshotModule, check_constant, check_tensors, given
from ._operator import is_compiling
from ._simulation import INPUTS, Simulation, differentiable_first, material_count, new_key
from ._tensors import view_count, widened

_ITEM_RANKS = {
    "motions": 3,
    "world_from_camera": 2,
    "K": 2,
    "photons": 0,
    "spectrum": 0,
    "samples": 0,
    "displacement": 4,
    "world_from_field": 2,
}
"""Of the inputs whose leading axes broadcast to [N, B]."""


class _TracedRadiographs(Radiographs[Tensor]):
    def __post_init__(self) -> None:
        """torch.compile cannot return an object that has lost an attribute."""


class Simulator(SnapshotModule[_simulator.Simulator]):
    """A module that renders X-rays of a scene with its physics, differentiably.

    It prepares a snapshot of the scene once for the device that the module is on. Its images are
    differentiable in the pose, in K, in the motions, in the dose, in a displacement and in a live body's
    fractions. A gradient in K is refused with scatter, fall-off, a focal spot or a shaped field.

    Args:
        scene: a Scene, or its only body.
        physics: the beam, the detector and the display. Without it, pixels are line integrals at 70 keV.
        width, height: of the images, in pixels.
        sdd: the mm from the source to the detector, where the rays end.
        quality: "exact", "standard" or "fast", as for `drrkit.Projector`.
        memory: the most bytes that the whole scene may take, as a number or as text such as "4 GB".

    Attributes:
        width: the images' number of columns, which may be set.
        height: their number of rows, which may be set.
        sdd: the mm from the source to the detector, which may be set.

    Example:
        >>> import drrkit
        >>> from drrkit.torch import Simulator, camera_tensors
        >>> physics = drrkit.Physics(drrkit.Spectrum.tube(90), photons=5000)
        >>> simulator = Simulator(drrkit.make_phantom(8).ct, physics, width=32, height=32, sdd=1020)
        >>> poses, K = camera_tensors(drrkit.CArm(drrkit.Panel(32, 32, 16.0)).view("ap"))
        >>> images = simulator(poses.requires_grad_(), K, seed=1)
        >>> images.sum().backward()
        >>> images.shape, poses.grad.shape
        (torch.Size([1, 1, 32, 32]), torch.Size([1, 4, 4]))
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
        memory: Memory = None,
    ):
        super().__init__(
            _simulator.Simulator(scene, physics, "cpu", quality, None, memory), width, height, sdd
        )

    @property
    def target_names(self) -> list[str]:
        """The scene's targets, in the order of axis T of the masks, lengths and shares."""
        return self._snapshot.target_names

    @property
    def landmark_names(self) -> list[str]:
        """The bodies' landmarks and then the tools', in the order of axis L of the projected landmarks."""
        return self._snapshot.landmark_names

    @property
    def materials(self) -> list[Material]:
        """The materials that `paths` measures, in the order of its axis M.

        A body is water and bone; at 70 keV alone and with no bone contrast, it is all water.
        """
        return self._snapshot.materials

    def forward(self, world_from_camera: Tensor, K: Tensor, **exposures: Any) -> Tensor:
        """Renders the images alone, as [B, 1, H, W].

        Args:
            world_from_camera: [B, 4, 4], from each camera's frame to the world (LPS, mm).
            K: the intrinsics [3, 3] or [B, 3, 3], in pixels.
            exposures: the keywords of `render`.
        """
        images: Tensor = self.render(world_from_camera, K, **exposures).images
        return images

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
        cut: bool = False,
        scatter: bool = False,
        settings: Mapping[str, Tensor] | None = None,
        target_gradients: bool = False,
        displacement: Tensor | DisplacementField | None = None,
        world_from_field: Tensor | ArrayLike | None = None,
    ) -> Radiographs[Tensor]:
        """Renders X-rays, and the targets that are asked for.

        Poses [N, B, 4, 4], or N volumes of fractions, give [N, B, ...]. What is given for each view then
        broadcasts to [N, B], and settings lead with those axes. Two calls give the same noise unless `seed`
        or `samples` differ.

        Args:
            world_from_camera: [B, 4, 4], from each camera's frame to the world (LPS, mm).
            K: the intrinsics [3, 3] or [B, 3, 3], in pixels.
            motions: [objects, 4, 4] or [B, objects, 4, 4], the motion of the world that moves each object.
            spectrum: int64 [B], each view's number among the physics' spectra.
            photons: [B], the mean count in the open central pixel, in place of the physics' photons or
                exposure.
            samples: int64 [B]. With the seed, they decide the noise. By default they are 0, 1, 2, ...
            fractions: the live body, [materials, k, j, i] or [N, materials, k, j, i], as each material's
                density relative to its own.
            seed: the noise's seed.
            lengths, masks, shares, landmarks, cut, scatter: whether to render those fields of the result.
            settings: by name, each view's own, as for `drrkit.Simulator.render`: [B], or [B, N] for N
                numbers. They have no gradient.
            target_gradients: whether lengths, shares and landmarks have gradients, as the images do.
            displacement: a DisplacementField, or [3, k, j, i] or [B, 3, k, j, i] in mm along L, P and S. It
                deforms the bodies, before their motions.
            world_from_field: with a tensor as the displacement, [4, 4] or [B, 4, 4] from a node's (i, j, k,
                1) to the world.

        Returns:
            A `drrkit.Radiographs` of tensors, with images [B, 1, H, W].
        """
        inputs = given(
            motions=motions, spectrum=spectrum, photons=photons, samples=samples, fractions=fractions
        )
        inputs.update(field_inputs(displacement, world_from_field, world_from_camera))
        wanted = dict(
            lengths=lengths, masks=masks, shares=shares, landmarks=landmarks, cut=cut, scatter=scatter
        )
        return (_TracedRadiographs if is_compiling() else Radiographs)(
            **self._run(world_from_camera, K, inputs, settings, wanted, seed, target_gradients)
        )

    def paths(
        self,
        world_from_camera: Tensor,
        K: Tensor,
        *,
        motions: Tensor | None = None,
        fractions: Tensor | None = None,
        settings: Mapping[str, Tensor] | None = None,
        displacement: Tensor | DisplacementField | None = None,
        world_from_field: Tensor | ArrayLike | None = None,
    ) -> Tensor:
        """Traces each ray's path length through each material, which is the first half of a render.

        The arguments are those of `render`.

        Returns:
            [B, M, H, W], the mm of each of `materials`, after any bone contrast and densities. They are
            differentiable as the images are.
        """
        field = field_inputs(displacement, world_from_field, world_from_camera)
        inputs = given(motions=motions, fractions=fractions, **field)
        return self._run(world_from_camera, K, inputs, settings, None)["paths"]

    def detect(
        self,
        paths: Tensor,
        world_from_camera: Tensor | None = None,
        K: Tensor | None = None,
        *,
        weights: Tensor | None = None,
        spectrum: Tensor | None = None,
        photons: Tensor | None = None,
        samples: Tensor | None = None,
        seed: int = 0,
        settings: Mapping[str, Tensor] | None = None,
    ) -> Tensor:
        """Turns path lengths into images, which is the second half of a render.

        It is differentiable in the paths, the weights and the photons. It leaves out a focal spot's blur, and
        refuses Monte Carlo scatter.

        Args:
            paths: [B, M, H, W] of any image size, the mm of each of `materials`.
            world_from_camera, K: the cameras, as for `render`. Scatter, fall-off and a shaped field need
                them.
            weights: [E] or [B, E], the relative number of photons at each energy of the physics' first
                spectrum, in place of its own. They are refused with scatter.
            spectrum, photons, samples, seed, settings: as for `render`.

        Returns:
            The images, [B, 1, H, W].
        """
        inputs = given(weights=weights, spectrum=spectrum, photons=photons, samples=samples)
        check_tensors(paths=paths, **inputs)
        materials = material_count(self._key)
        if paths.ndim != 4 or paths.shape[1] != materials:
            raise InvalidArgument(f"paths must be [B, {materials}, H, W], but is {list(paths.shape)}")
        if (world_from_camera is None) != (K is None):
            raise InvalidArgument("give both world_from_camera and K, or neither")
        paths = inputs["paths"] = widened(paths)
        if weights is not None and weights.ndim == 1:
            inputs["weights"] = weights.expand(len(paths), -1)
        has_cameras = K is not None
        if world_from_camera is None or K is None:
            identity = torch.eye(4, dtype=paths.dtype, device=paths.device)
            world_from_camera, K = identity.expand(len(paths), 4, 4), identity[:3, :3]
        return self._run(world_from_camera, K, inputs, settings, {}, seed, has_cameras=has_cameras)["images"]

    def _run(
        self,
        poses: Tensor,
        K: Tensor,
        inputs: dict[str, Tensor],
        settings: Mapping[str, Tensor] | None,
        wanted: Mapping[str, bool] | None,
        seed: int = 0,
        target_gradients: bool = False,
        has_cameras: bool = True,
    ) -> dict[str, Tensor]:
        """The paths if `wanted` is None, and else the images with what it names."""
        inputs, settings = {"world_from_camera": poses, "K": K, **inputs}, settings or {}
        check_tensors(**inputs)
        check_tensors(**settings)
        for name, each in settings.items():
            check_constant(name, each)
        batch = (
            None if "paths" in inputs else volume_batch(inputs.get("fractions"), poses, torch.broadcast_to)
        )
        if batch:
            inputs = {
                name: batch.flat(name, each, _ITEM_RANKS[name]) if name in _ITEM_RANKS else each
                for name, each in inputs.items()
            }
            settings = {
                name: batch.flat(name, each, max(each.ndim - 2, 0)) for name, each in settings.items()
            }
        count = view_count(inputs["world_from_camera"])
        if "photons" in inputs and inputs["photons"].ndim == 0:
            inputs["photons"] = inputs["photons"].expand(count)
        height, width = inputs["paths"].shape[-2:] if "paths" in inputs else (self.height, self.width)
        layout = self._layout
        if "fractions" in inputs and layout.has_scatter_parts:
            inputs["fractions"] = widened(inputs["fractions"])  # Monte Carlo reads no halves
        if wanted is None:
            specs = {"paths": ArraySpec((count, material_count(self._key), height, width))}
        else:
            specs = output_specs(count, width, height, layout, **wanted)
        names, differentiable = differentiable_first(specs, target_gradients)
        simulation = Simulation(
            self._key,
            width,
            height,
            self.sdd,
            names,
            list(settings),
            seed,
            has_cameras,
            differentiable,
            [specs[name] for name in names],
            None if is_compiling() else self._snapshot,
        )
        outputs = apply(simulation, *[inputs.get(name) for name in INPUTS], *settings.values())
        return {
            name: batch.unflat(each) if batch else each for name, each in zip(names, outputs, strict=True)
        }

    def _adopt(self, snapshot: _simulator.Simulator) -> None:
        self._snapshot, self._key = snapshot, new_key(snapshot)
        self._layout = SceneLayout.of(
            len(snapshot.target_names), len(snapshot.landmark_names), snapshot.physics
        )

    def __getstate__(self) -> dict[str, Any]:
        return {**torch.nn.Module.__getstate__(self), "_key": None, "_layout": None}
