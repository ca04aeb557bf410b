"""2D/3D registration."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._cameras import camera_list
from ._core import Body, Camera, DisplacementField, InvalidArgument, Mesh, Pose, Registration, Tool, Volume
from ._files import PathLike, Xray
from ._snapshot import warn_of_clipping

Images = ArrayLike | Xray | Sequence[ArrayLike | Xray | None]
Cameras = Camera | Sequence[Camera]
Solid = Volume | Body | Mesh | Tool
Bodies = Solid | Sequence[Solid]
Limits = tuple[float, float] | None
Groups = Sequence[str | Sequence[str]]

_DEFAULTS = _core.RegistrationOptions()


def for_each_camera(name: str, images: Any, cameras: Cameras) -> list[Any]:
    count = len(camera_list(cameras))
    listed = [images] * count if images is None or isinstance(cameras, Camera) else list(images)
    if any(isinstance(each, str | os.PathLike) for each in (images, *listed)):
        raise InvalidArgument(f"the {name} must be images, and not file names; read them with read_xray")
    if len(listed) != count:
        raise InvalidArgument(f"there are {len(listed)} {name} for {count} cameras; give one for each")
    return [each.image if isinstance(each, Xray) else each for each in listed]


def views_of(xrays: Images, cameras: Cameras, masks: Images | None = None) -> list[tuple[Any, Camera, Any]]:
    images, kept = for_each_camera("X-rays", xrays, cameras), for_each_camera("masks", masks, cameras)
    return list(zip(images, camera_list(cameras), kept, strict=True))


def as_solid(body: Solid) -> Volume | Tool:
    if not isinstance(body, Solid):
        raise TypeError(f"a body must be a Volume, Body, Mesh or Tool, and not a {type(body).__name__}")
    if isinstance(body, Mesh):
        return Tool("mesh", body, "steel")
    return body.volume if isinstance(body, Body) else body


class Registrar:
    """Rigid bodies, prepared on one device for finding their poses in X-rays.

    Args:
        bodies: one or a list, each a Volume, Body, Mesh or Tool. A mesh lies in a world of its own
            coordinates, in mm. A Mesh is metal, and a Tool has its material.
        device: "auto", "cpu", "cuda" or "cuda:N".
        groups: structures of one labelled Body, such as `["femur_left", ["tibia*", "fibula*"]]`. Each group
            is then a rigid body, and the rest of the CT only explains the rest of the X-ray. Meshes may
            follow that Body in `bodies`.
        deformable: the groups are bones, and the rest of the CT follows them as soft tissue does.

    Example:
        >>> import drrkit
        >>> ct = drrkit.make_phantom(8).ct
        >>> camera = drrkit.CArm(drrkit.Panel(64, 64, 8.0)).view("ap")
        >>> xray = drrkit.render(ct.moved(drrkit.Pose.from_translation((6, 0, 0))), camera, "cpu")
        >>> registrar = drrkit.Registrar(ct, "cpu")
        >>> result = registrar.solve(xray, camera, starts=1)
        >>> round(result.bodies[0].motion.translation.x)
        6
    """

    def __init__(
        self, bodies: Bodies, device: str = "auto", groups: Groups | None = None, deformable: bool = False
    ):
        self._device = _core.device_name(str(device))
        self._arguments = bodies, self._device, groups, deformable
        listed = [bodies] if isinstance(bodies, Solid) else list(bodies)
        solids = [as_solid(each) for each in listed]
        self._volumes = {n: each for n, each in enumerate(solids) if isinstance(each, Volume)}
        meshes = [each for each in solids if isinstance(each, Tool)]
        if groups is None and deformable:
            raise InvalidArgument("a deformable fit needs groups: the structures of each bone")
        if groups is None:
            self._prepared = _core.PreparedBodies(solids, self._device)
        elif len(self._volumes) == 1 and isinstance(listed[0], Body):
            self._prepared = _core.PreparedBodies(listed[0], self._device, groups, deformable, meshes)
        else:
            raise InvalidArgument(
                "groups are of one Body's labels; give Body(ct, labels), and then any meshes"
            )

    @property
    def device(self) -> str:
        """The name of the device that it runs on, also when "auto" chose it."""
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
        anywhere: bool = False,
        primary_limits: Limits = None,
        secondary_limits: Limits = None,
        roll_limits: Limits = None,
        distance_limits: Limits = None,
        hold: str | Sequence[str] = (),
        prior: Mapping[str, float] | None = None,
        calibration_tolerance: float = 0.0,
    ) -> Registration:
        """Fits the bodies to one X-ray and its camera, or to lists of them that are calibrated to each other.

        Args:
            xrays: line integrals [H, W] of their cameras' sizes, or what `read_xray` gives.
            cameras: where each X-ray is thought to be from.
            masks: [H, W] for each X-ray, with 0 where a pixel is left out. Without one, a collimator or a
                round field is found.
            start: a motion of the world (LPS, mm) for each body; or the previous frame's result, to follow a
                sequence. By default the bodies start where they lie.
            similarity: "gradient_ncc", "local_ncc" or "ncc".
            search_degrees, search_mm: how far the start may be off, about and along each axis.
            starts: how many starts to try, the given one among them. By default the number grows with the
                range.
            intrinsics: also fit each camera's focal length and principal point.
            resolution: the most pixels across the anatomy at the finest level.
            anywhere: search every pose. The cameras then give only their intrinsics and relative poses.
            primary_limits, secondary_limits, roll_limits: with `anywhere`, the lowest and highest degrees of
                the first camera, as a C-arm's in the body's own frame.
            distance_limits: with `anywhere`, the least and most mm from the first source to the body's
                centre, along the beam.
            hold: those of "x", "y", "depth", "rx", "ry" and "rz", along and about the first camera's axes,
                that stay as in the start.
            prior: for some of those, the start's standard deviation in mm or degrees, as in `{"depth": 5}`.
            calibration_tolerance: the fraction by which sdd or the pixel size may be off, as one standard
                deviation. It enters the uncertainty.

        Returns:
            The fit, also if it failed. Look at its `matched` and `converged`.
        """
        views = views_of(xrays, cameras, masks)
        options = _core.RegistrationOptions()
        options.similarity, options.intrinsics, options.resolution = similarity, intrinsics, resolution
        options.search_degrees, options.search_mm, options.starts = search_degrees, search_mm, starts
        options.anywhere = anywhere
        options.distance_limits, options.roll_limits = distance_limits, roll_limits
        options.primary_limits, options.secondary_limits = primary_limits, secondary_limits
        options.hold, options.prior = [hold] if isinstance(hold, str) else list(hold), dict(prior or {})
        options.calibration_tolerance = calibration_tolerance
        first, previous = ([], start) if isinstance(start, Registration) else (start, None)
        result = self._prepared.solve(views, options, first, previous)
        fitted = [body.motion for body in result.bodies]
        for motions in [fitted] if previous or anywhere else [first, fitted]:
            own = [motions[n] for n in self._volumes] if motions else []
            if warn_of_clipping(camera_list(cameras), list(self._volumes.values()), [own] * len(views)):
                break
        return result

    def render(self, camera: Camera, motions: Sequence[Pose] = ()) -> NDArray[np.float32]:
        """Renders the bodies' DRR, as float32 [H, W].

        Args:
            motions: a motion of the world (LPS, mm) for each body. By default they stay where they lie.
        """
        return self._prepared.render(camera, motions)

    def field(self, result: Registration) -> DisplacementField:
        """The displacement field of a deformable fit, under which the given cameras repeat the X-rays."""
        return self._prepared.field(result)

    def write_comparison(
        self,
        path: PathLike,
        xrays: Images,
        cameras: Cameras,
        result: Registration,
        start: Sequence[Pose] = (),
    ) -> None:
        """Writes a PNG of each X-ray, with the DRR and its edges before and after the fit.

        Args:
            xrays, cameras: as they were given to `solve`.
            result: what `solve` returned.
            start: each body's motion before the fit. By default they are shown where they lie.
        """
        self._prepared.write_comparison(path, views_of(xrays, cameras), result, start)

    def write_animation(
        self, path: PathLike, frames: Iterable[Images], cameras: Cameras, results: Iterable[Registration]
    ) -> None:
        """Writes a GIF of a sequence's X-rays, with each result's edges: green if it is matched, else red.

        Args:
            frames: for each frame, the X-rays that were given to `solve`.
            cameras: those that all frames share.
            results: for each frame, what `solve` returned.
        """
        animation = _core.Animation()
        for frame, (xrays, result) in enumerate(zip(frames, results, strict=True)):
            self._prepared.add_frame(animation, frame, views_of(xrays, cameras), result)
        animation.write(path)

    def __repr__(self) -> str:
        bodies, device, groups, deformable = self._arguments
        return f"Registrar({bodies!r}, {device=}, {groups=}, {deformable=})"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments


def register(
    bodies: Bodies, xrays: Images, cameras: Cameras, device: str = "auto", **options: Any
) -> Registration:
    """Finds the poses of rigid bodies in X-rays. For several fits of one CT, keep a `Registrar`.

    Args:
        bodies: one or a list, each a Volume, Body, Mesh or Tool.
        xrays: line integrals [H, W], or what `read_xray` gives; one, or a list.
        cameras: where each X-ray is thought to be from. Several must be calibrated to each other.
        device: "auto", "cpu", "cuda" or "cuda:N".
        options: the keywords of `Registrar.solve`, and a Registrar's `groups` and `deformable`.

    Returns:
        The fit, also if it failed. Look at its `matched` and `converged`.

    Example:
        >>> import drrkit
        >>> ct = drrkit.make_phantom(8).ct
        >>> arm = drrkit.CArm(drrkit.Panel(64, 64, 8.0))
        >>> truth = arm.camera(primary=3)
        >>> result = drrkit.register(ct, drrkit.render(ct, truth, "cpu"), arm.camera(), "cpu", starts=1)
        >>> (result.cameras[0].source - truth.source).norm() < 2  # mm
        True
    """
    registrar = Registrar(bodies, device, options.pop("groups", None), options.pop("deformable", False))
    return registrar.solve(xrays, cameras, **options)


def write_poses(
    path: PathLike,
    results: Sequence[Registration],
    *,
    names: Sequence[str] | None = None,
    body: int | None = None,
    camera: Camera | None = None,
) -> None:
    """Writes a sequence's motions as a .csv table, or one body's as a .jts of JointTrack.

    Args:
        results: a Registration for each frame.
        names: of the bodies; by default their numbers.
        body: the number of the only body to write, counted from 0.
        camera: the first view's, as it was given to `Registrar.solve`. JointTrack's poses count from it.
    """
    numbers = [str(n) for n in range(len(results[0].bodies) if results else 0)]
    _core.write_poses(path, results, numbers if names is None else names, body, camera)
