"""Scenes with physics, without torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._cameras import camera_list
from ._core import Body, Camera, DisplacementField, InvalidArgument, Material, Physics, Pose, Scene, Volume
from ._snapshot import Memory, Snapshot, warn_of_clipping, warn_of_misses

ArrayT = TypeVar("ArrayT")
Fields = DisplacementField | Sequence[DisplacementField | None] | None

_SETTINGS_WITH_SEVERAL_NUMBERS = "collimation", "window", "densities", "bands", "shading", "shutter"


@dataclass(frozen=True, eq=False, repr=False)
class Radiographs(Generic[ArrayT]):
    """B images and their targets, as NumPy arrays or as tensors.

    T counts the scene's targets, and L its landmarks. What was not asked for is None.

    Attributes:
        images: [B, 1, H, W], in the physics' signal, which by default is the line integral; or a display's
            greys from 0 to 1.
        lengths: [B, T, H, W], the mm of each ray within the target.
        masks: bool [B, T, H, W], true where that length is over half a voxel, or for a tool over a
            micrometre.
        shares: [B, T, H, W], the target's part of the primary line integral.
        landmarks: [B, L, 2], as (column, row). They are NaN behind the source.
        in_view: bool [B, L], true where the landmark is in the open beam, before the detector.
        cut: bool [B, 1, H, W], true where the ray leaves the first body through an end that its scan cuts, or
            passes where the body would go on.
        photons: [B], the dose that was used, as the mean count in the open central pixel. It is there if the
            physics has an exposure.
        scatter: [B, 1, H, W], the scatter alone, as a transmission, before the detector's blur and noise.
        scatter_parts: [B, 3, H, W], with Monte Carlo, the scatter of single Compton, single Rayleigh and
            multiple collisions.
    """

    images: ArrayT
    lengths: ArrayT | None = None
    masks: ArrayT | None = None
    shares: ArrayT | None = None
    landmarks: ArrayT | None = None
    in_view: ArrayT | None = None
    cut: ArrayT | None = None
    photons: ArrayT | None = None
    scatter: ArrayT | None = None
    scatter_parts: ArrayT | None = None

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
        if name not in _SETTINGS_WITH_SEVERAL_NUMBERS:
            numbers = numbers[..., None]
        if numbers.ndim == 0 or numbers.shape[:-1] not in ((), (count,)):
            raise InvalidArgument(f"{name} must be given once, or for each of the {count} cameras")
        for view, own in zip(views, np.broadcast_to(numbers, (count, numbers.shape[-1])), strict=True):
            view[name] = own.tolist()
    return views


class Simulator(Snapshot[_core.PreparedScene]):
    """Renders X-rays of a scene with its physics, along with their masks and landmarks.

    It prepares a snapshot of the scene once for one device, at its first use.

    Args:
        scene: a Scene, or its only body.
        physics: the beam, the detector and the display. Without it, pixels are line integrals at 70 keV.
        device: "auto", "cpu", "cuda" or "cuda:N".
        quality: "exact", "standard" or "fast", as for a `Projector`.
        stream: a CuPy or torch stream in whose context the snapshot lives, as for a `Projector`.
        memory: the most bytes that the whole scene may take, as a number or as text such as "4 GB".

    Example:
        >>> import drrkit
        >>> wire = drrkit.Tool("wire", drrkit.make_wire(), "steel")
        >>> scene = drrkit.Scene([drrkit.make_phantom(8).ct], [wire], targets=["wire"])
        >>> simulator = drrkit.Simulator(scene, drrkit.Physics(photons=5000), "cpu")
        >>> camera = drrkit.CArm(drrkit.Panel(32, 32, 2.0)).view("ap")
        >>> motions = [drrkit.Pose(), drrkit.Pose.from_translation((10, 0, -50))]  # the body, then the wire
        >>> simulator.render(camera, motions=motions, seed=1, masks=True)
        Radiographs(images=float32[1, 1, 32, 32], masks=bool[1, 1, 32, 32])
    """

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
        """The scene that it renders."""
        return self._scene

    @property
    def physics(self) -> Physics:
        """The beam, the detector and the display that it renders with."""
        return self._physics

    @property
    def target_names(self) -> list[str]:
        """The scene's targets, in the order of axis T of the masks, lengths and shares."""
        return self._scene.targets

    @property
    def materials(self) -> list[Material]:
        """The materials in which the rays' path lengths are measured."""
        return self._prepared().materials

    @property
    def landmark_names(self) -> list[str]:
        """The bodies' landmarks and then the tools', in the order of axis L of the projected landmarks."""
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
        """Renders X-rays, and the targets that are asked for.

        `motions`, `spectrum`, `photons` and `samples` are each given once for all views, or for each view.
        Two calls give the same noise unless `seed` or `samples` differ.

        Args:
            camera: one camera, or B of one image size.
            motions: for each of the scene's objects, a Pose that moves it in the world (LPS, mm).
            spectrum: its number among the physics' spectra.
            photons: the mean count in the open central pixel, in place of the physics' photons or exposure.
            samples: whole numbers that decide the noise, with the seed. By default they are 0, 1, 2, ...
            seed: the noise's seed.
            lengths, masks, shares, landmarks, cut, scatter: whether to render those fields of `Radiographs`.
            settings: by name, in place of the physics' own, for all views or for each: exposure, focal_spot,
                bone_contrast, grid_factor, grid_ratio, electronic_noise, blur (up to the physics' own),
                falloff, collimation, blade_angle, blade_distance, round_field, vignetting, and the display's
                settings. One that may be None must be set in the physics too. "densities" has a factor for
                each of the bodies' densities, in their order.
            displacement: a field for all views, or one for each. It deforms the bodies before their motions;
                tools stay rigid.

        Returns:
            NumPy arrays, with images [B, 1, H, W] also for one camera.
        """
        cameras = camera_list(camera)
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
