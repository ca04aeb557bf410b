"""2D/3D registration."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._core import Body, Camera, DisplacementField, InvalidArgument, Pose, Registration, Volume
from ._files import PathLike, Xray
from ._snapshot import warn_of_clipping

Images = ArrayLike | Xray | Sequence[ArrayLike | Xray | None]
Cameras = Camera | Sequence[Camera]
Bodies = Volume | Body | Sequence[Volume | Body]
Groups = Sequence[str | Sequence[str]]

_DEFAULTS = _core.RegistrationOptions()


def for_each_camera(name: str, images: Any, cameras: Cameras) -> list[Any]:
    count = 1 if isinstance(cameras, Camera) else len(cameras)
    listed = [images] * count if images is None or isinstance(cameras, Camera) else list(images)
    if any(isinstance(each, str | os.PathLike) for each in (images, *listed)):
        raise InvalidArgument(f"the {name} must be images, and not file names; read them with read_xray")
    if len(listed) != count:
        raise InvalidArgument(f"there are {len(listed)} {name} for {count} cameras; give one for each")
    return [each.image if isinstance(each, Xray) else each for each in listed]


def as_list(cameras: Cameras) -> list[Camera]:
    return [cameras] if isinstance(cameras, Camera) else list(cameras)


class Registrar:
    """Rigid bodies, prepared on one device for finding their poses in X-rays.

    With `groups` of structures, such as `["femur_left", ["tibia*", "fibula*"]]`, each group of one labelled
    Body is a rigid body, and the rest of it only explains the rest of the X-ray. If it is `deformable`, the
    groups are bones, and that rest follows them as soft tissue does.
    """

    def __init__(
        self, bodies: Bodies, device: str = "auto", groups: Groups | None = None, deformable: bool = False
    ):
        self._device = _core.device_name(str(device))
        self._arguments = bodies, self._device, groups, deformable
        listed = [bodies] if isinstance(bodies, Volume | Body) else bodies
        self._volumes = [each.volume if isinstance(each, Body) else each for each in listed]
        if groups is None and deformable:
            raise InvalidArgument("a deformable fit needs groups: the structures of each bone")
        if groups is None:
            self._prepared = _core.PreparedBodies(self._volumes, self._device)
        elif isinstance(bodies, Body):
            self._prepared = _core.PreparedBodies(bodies, self._device, groups, deformable)
        else:
            raise InvalidArgument("groups are of one Body's labels; give Body(ct, labels)")

    @property
    def device(self) -> str:
        return self._device

    def solve(
        self,
        xrays: Images,
        cameras: Cameras,
        *,
        masks: Images | None = None,
        start: Sequence[Pose] | Registration = (),
        similarity: str = _DEFAULTS.similarity,
        search_degrees: float = _DEFAULTS.search_degrees,
        search_mm: float = _DEFAULTS.search_mm,
        starts: int | None = None,
        intrinsics: bool = False,
        resolution: int = _DEFAULTS.resolution,
    ) -> Registration:
        """Fits the bodies to one X-ray and its camera, or to lists of them that are calibrated to each other.

        Args:
            xrays: line integrals [H, W], as `read_xray` gives them.
            masks: 0 where a pixel is left out. Without one, a collimator or a round field is found.
            start: a motion for each body; or the previous frame's result, to follow a sequence.
            similarity: "gradient_ncc", "local_ncc" or "ncc".
            search_degrees, search_mm: how far further starts are spread, about and along each axis.
            starts: how many. By default the number grows with the range.
            intrinsics: also fit each camera's focal length and principal point.
            resolution: the most pixels across the anatomy at the finest level.
        """
        images, kept = for_each_camera("X-rays", xrays, cameras), for_each_camera("masks", masks, cameras)
        views = list(zip(images, as_list(cameras), kept, strict=True))
        options = _core.RegistrationOptions(
            similarity, search_degrees, search_mm, starts, intrinsics, resolution
        )
        first, previous = ([], start) if isinstance(start, Registration) else (start, None)
        result = self._prepared.solve(views, options, first, previous)
        fitted = [body.motion for body in result.bodies]
        for motions in [fitted] if previous else [first, fitted]:
            if warn_of_clipping(as_list(cameras), self._volumes, [motions] * len(views)):
                break
        return result

    def render(self, camera: Camera, motions: Sequence[Pose] = ()) -> NDArray[np.float32]:
        """The DRR of the bodies after `motions`, or where they lie."""
        return self._prepared.render(camera, motions)

    def field(self, result: Registration) -> DisplacementField:
        """Of a deformable fit: the field with which the CT, seen by the given cameras, repeats the X-rays."""
        return self._prepared.field(result)

    def write_comparison(
        self,
        path: PathLike,
        xrays: Images,
        cameras: Cameras,
        result: Registration,
        start: Sequence[Pose] = (),
    ) -> None:
        """Writes a PNG of each X-ray, with the DRR and its edges before and after."""
        views = enumerate(zip(for_each_camera("X-rays", xrays, cameras), as_list(cameras), strict=True))
        after = self._prepared.render_result
        _core.write_comparison(
            path, [(xray, self.render(given, start), after(result, view)) for view, (xray, given) in views]
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments


def register(
    bodies: Bodies, xrays: Images, cameras: Cameras, device: str = "auto", **options: Any
) -> Registration:
    """Prepares the bodies and calls `Registrar.solve`. For several X-rays of one CT, keep a `Registrar`."""
    registrar = Registrar(bodies, device, options.pop("groups", None), options.pop("deformable", False))
    return registrar.solve(xrays, cameras, **options)
