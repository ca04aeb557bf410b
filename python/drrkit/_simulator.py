"""Scenes with physics, without torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._core import Body, Camera, DisplacementField, InvalidArgument, Material, Physics, Pose, Scene, Volume
from ._snapshot import Memory, Snapshot, warn_of_clipping, warn_of_misses

ArrayT = TypeVar("ArrayT")
Fields = DisplacementField | Sequence[DisplacementField | None] | None


@dataclass(frozen=True, eq=False, repr=False)
class Radiographs(Generic[ArrayT]):
    """Images and their targets. T counts the scene's targets, and L its landmarks; the unwanted are None."""

    images: ArrayT
    """[B, 1, H, W]"""
    lengths: ArrayT | None = None
    """[B, T, H, W]: mm of each ray within the target."""
    masks: ArrayT | None = None
    """bool [B, T, H, W]"""
    shares: ArrayT | None = None
    """[B, T, H, W]: the target's part of the primary line integral."""
    landmarks: ArrayT | None = None
    """[B, L, 2]: column and row."""
    in_view: ArrayT | None = None
    """bool [B, L]"""
    cut: ArrayT | None = None
    """bool [B, 1, H, W]: the ray leaves the first body through a cut end, or passes where it would go on."""
    photons: ArrayT | None = None
    """[B]: the dose that was used, if the physics has an exposure."""
    scatter: ArrayT | None = None
    """[B, 1, H, W]: the scatter alone, as a transmission, before the detector's blur and noise."""
    scatter_parts: ArrayT | None = None
    """[B, 3, H, W], with Monte Carlo: that of single Compton, single Rayleigh and multiple collisions."""

    def __post_init__(self) -> None:
        # Callers loop over vars(), and expect there only those of these that they asked for.
        for name in "cut", "photons", "scatter", "scatter_parts":
            if getattr(self, name) is None:
                del vars(self)[name]

    def __repr__(self) -> str:
        arrays = [
            f"{name}={str(each.dtype).removeprefix('torch.')}{list(each.shape)}"
            for name, each in vars(self).items()
            if each is not None
        ]
        return f"{type(self).__name__.removeprefix('_Traced')}({', '.join(arrays)})"


class ArraySpec(NamedTuple):
    shape: tuple[int, ...]
    is_bool: bool = False


class SceneLayout(NamedTuple):
    """What decides the outputs of a scene's render."""

    target_count: int
    landmark_count: int
    controls_exposure: bool
    has_scatter_parts: bool

    @staticmethod
    def of(target_count: int, landmark_count: int, physics: Physics) -> "SceneLayout":
        return SceneLayout(
            target_count, landmark_count, physics.exposure is not None, physics.scatter_model != "kernel"
        )


def output_specs(
    count: int, width: int, height: int, layout: SceneLayout, **wanted: bool
) -> dict[str, ArraySpec]:
    """The images, then the other fields of Radiographs that are wanted."""
    target_count, landmark_count, controls_exposure, has_scatter_parts = layout
    specs = {"images": ArraySpec((count, 1, height, width))}
    for name in "lengths", "masks", "shares":
        if wanted.get(name):
            specs[name] = ArraySpec((count, target_count, height, width), is_bool=name == "masks")
    if wanted.get("landmarks"):
        specs["landmarks"] = ArraySpec((count, landmark_count, 2))
        specs["in_view"] = ArraySpec((count, landmark_count), is_bool=True)
    if wanted.get("cut"):
        specs["cut"] = ArraySpec((count, 1, height, width), is_bool=True)
    if controls_exposure:
        specs["photons"] = ArraySpec((count,))
    if wanted.get("scatter"):
        specs["scatter"] = specs["images"]
        if has_scatter_parts:
            specs["scatter_parts"] = ArraySpec((count, 3, height, width))
    return specs


def from_flat(flat: Mapping[str, Any], specs: Mapping[str, ArraySpec]) -> Radiographs[NDArray[Any]]:
    return Radiographs(
        **{
            name: flat[name].view(bool if spec.is_bool else np.float32).reshape(spec.shape)
            for name, spec in specs.items()
        }
    )


def for_each_view(name: str, value: ArrayLike | None, count: int) -> list[Any]:
    values = np.asarray(value)
    if values.shape not in ((), (count,)):
        raise InvalidArgument(f"{name} must be one value, or one for each of the {count} cameras")
    if name != "photons" and values.dtype.kind not in "iu":
        raise InvalidArgument(f"{name} must be whole numbers, but is {value!r}")
    return list(np.broadcast_to(values, count).tolist())


def fields_by_view(displacement: Fields, count: int) -> list[DisplacementField | None]:
    fields = list(displacement) if isinstance(displacement, Sequence) else [displacement] * count
    if len(fields) != count or not all(isinstance(each, DisplacementField | None) for each in fields):
        raise InvalidArgument(
            f"displacement must be a DisplacementField, or one for each of the {count} cameras"
        )
    return fields


def settings_by_view(settings: Mapping[str, ArrayLike], count: int) -> list[dict[str, list[float]]]:
    views: list[dict[str, list[float]]] = [{} for _ in range(count)]
    for name, value in settings.items():
        numbers = np.asarray(value, float)
        if name not in ("collimation", "window", "densities", "bands", "shading", "shutter"):
            numbers = numbers[..., None]
        if numbers.ndim == 0 or numbers.shape[:-1] not in ((), (count,)):
            raise InvalidArgument(f"{name} must be given once, or for each of the {count} cameras")
        for view, own in zip(views, np.broadcast_to(numbers, (count, numbers.shape[-1])), strict=True):
            view[name] = own.tolist()
    return views


class Simulator(Snapshot[_core.PreparedScene]):
    """A snapshot of a scene and its physics. The other arguments are as for a Projector."""

    def __init__(
        self,
        scene: Scene | Body | Volume,
        physics: Physics | None = None,
        device: str = "auto",
        quality: str = "standard",
        stream: Any = None,
        memory: Memory = None,
    ):
        if not isinstance(physics, Physics | None):
            raise TypeError(f"physics must be a drrkit.Physics, but is a {type(physics).__name__}")
        super().__init__(device, quality, stream, memory)
        self._scene = scene if isinstance(scene, Scene) else Scene([scene])
        self._physics = physics or Physics()

    @property
    def scene(self) -> Scene:
        return self._scene

    @property
    def physics(self) -> Physics:
        return self._physics

    @property
    def target_names(self) -> list[str]:
        return self._scene.targets

    @property
    def materials(self) -> list[Material]:
        """What its paths are measured in."""
        return self._prepared().materials

    @property
    def landmark_names(self) -> list[str]:
        """The bodies' landmarks, then the tools'."""
        return self._prepared().landmark_names

    def render(
        self,
        camera: Camera | Sequence[Camera],
        *,
        motions: Sequence[Pose] | Sequence[Sequence[Pose]] | None = None,
        spectrum: ArrayLike = 0,
        photons: ArrayLike | None = None,
        samples: ArrayLike | None = None,
        seed: int = 0,
        lengths: bool = False,
        masks: bool = False,
        shares: bool = False,
        landmarks: bool = False,
        cut: bool = False,
        scatter: bool = False,
        settings: Mapping[str, ArrayLike] | None = None,
        displacement: Fields = None,
    ) -> Radiographs[NDArray[Any]]:
        """Renders cameras of one image size. The first four keywords are for all views, or for each.

        Args:
            motions: for each of the scene's objects, the motion of the world that moves it.
            spectrum: its number among the physics' spectra.
            photons: in place of the physics' own.
            samples: with the seed, they decide the noise. By default they are 0, 1, 2, ...
            settings: by name, in place of the physics' own, for all views or for each: exposure, focal_spot,
                bone_contrast, grid_factor, grid_ratio, electronic_noise, blur (up to the physics' own),
                falloff,
                collimation, blade_angle, blade_distance, round_field, vignetting, and the display's settings.
                "densities" has a factor for each of the bodies' densities, in their order.
            displacement: a field for all views, or one for each. It deforms the bodies; tools stay rigid.
        """
        cameras = [camera] if isinstance(camera, Camera) else list(camera)
        count = len(cameras)
        moves: list[Any] = [] if motions is None else list(motions)
        if not moves and not self._scene.tools:
            warn_of_misses(cameras, [body.volume.grid for body in self._scene.bodies])
        if all(isinstance(each, Pose) for each in moves):
            moves = [moves] * count
        if len(moves) != count or not all(isinstance(pose, Pose) for each in moves for pose in each):
            raise InvalidArgument(f"motions must be a list of Poses, or one for each of the {count} cameras")
        warn_of_clipping(cameras, [body.volume for body in self._scene.bodies], moves)
        wanted = {
            "lengths": lengths,
            "masks": masks,
            "shares": shares,
            "landmarks": landmarks,
            "cut": cut,
            "scatter": scatter,
        }
        flat = self._prepared().render(
            cameras=cameras,
            motions=moves,
            spectrum=for_each_view("spectrum", spectrum, count),
            photons=for_each_view("photons", photons, count),
            samples=range(count) if samples is None else for_each_view("samples", samples, count),
            settings=settings_by_view(settings or {}, count),
            fields=fields_by_view(displacement, count),
            seed=seed,
            **wanted,
        )
        size = cameras[0].width, cameras[0].height
        layout = SceneLayout.of(len(self.target_names), len(self.landmark_names), self._physics)
        return from_flat(flat, output_specs(count, *size, layout, **wanted))

    def _sources(self) -> tuple[Any, ...]:
        return self._scene, self._physics

    def _prepare(self, stream: int) -> _core.PreparedScene:
        return _core.PreparedScene(
            self._scene, self._physics, self._device, self._quality, stream, self._memory
        )
