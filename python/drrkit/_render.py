"""Rendering without torch."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import check_array, empty_like_views, lend, library_of
from ._cameras import camera_list
from ._core import Body, Camera, Physics, Preset, Volume
from ._simulator import Fields, Simulator, fields_by_view
from ._snapshot import Memory, Snapshot, warn_of_clipping, warn_of_misses
from ._volume_batch import channels_of, volume_batch

ArrayT = TypeVar("ArrayT")


class Projector(Snapshot[_core.Prepared]):
    """Renders line integrals at 70 keV of a volume, which it prepares once for one device.

    The prepared snapshot is made at its first use. For a spectrum, noise or tools, use a `Simulator`.

    Args:
        volume: the CT.
        device: "cpu", "cuda" or "cuda:N"; or "auto" for the first GPU if it can be used, and else the CPU.
        quality: "standard" keeps an image's relative error within 1e-3, and "fast" within 5e-3. "exact" keeps
            it within 1e-3 from every voxel plane, with full-precision values and weights.
        stream: a CuPy or torch stream, or its handle. On a GPU the snapshot lives in that stream's context,
            or else in the device's primary context.
        memory: the most bytes that it may take, as a number or as text such as "4 GB". By default it takes
            about 12 for each voxel. More renders faster and prepares more slowly; less goes down to 2 for
            each voxel.

    Example:
        >>> import drrkit
        >>> projector = drrkit.Projector(drrkit.make_phantom(8).ct, "cpu")
        >>> arm = drrkit.CArm(drrkit.Panel(48, 32, 12.0))
        >>> projector.render([arm.camera(primary) for primary in (0, 45, 90)]).shape
        (3, 32, 48)
    """

    def __init__(
        self,
        volume: Volume,
        device: str = "auto",
        quality: str = "standard",
        stream: Any = None,
        memory: Memory = None,
    ):
        if not isinstance(volume, Volume):
            raise TypeError(f"volume must be a drrkit.Volume, but is a {type(volume).__name__}")
        super().__init__(device, quality, stream, memory)
        self._volume = volume

    @property
    def volume(self) -> Volume:
        """The volume that it renders."""
        return self._volume

    def sample_count(self, camera: Camera) -> int:
        """The number of bilinear samples in this camera's image, which its time is proportional to."""
        return self._prepared().sample_count(camera)

    def render(
        self, camera: Camera | Sequence[Camera], *, displacement: Fields = None
    ) -> NDArray[np.float32]:
        """Renders line integrals at 70 keV, into host memory.

        Args:
            camera: one camera, or B of one image size.
            displacement: a DisplacementField that deforms the volume for all cameras, or one for each.

        Returns:
            float32 [H, W] for one camera, and [B, H, W] for a list.
        """
        cameras = camera_list(camera)
        warn_of_misses(cameras, [self._volume.grid])
        warn_of_clipping(cameras, [self._volume])
        prepared = self._prepared()
        if displacement is None:
            images = prepared.render(cameras)
        else:
            pairs = zip(cameras, fields_by_view(displacement, len(cameras)), strict=True)
            images = np.stack(
                [
                    prepared.render_deformed(each, field) if field else prepared.render([each])[0]
                    for each, field in pairs
                ]
            )
        return images[0] if isinstance(camera, Camera) else images

    def project(
        self,
        world_from_camera: ArrayT,
        K: ArrayT,
        *,
        width: int,
        height: int,
        sdd: float,
        displacement: ArrayT | None = None,
        world_from_field: ArrayT | None = None,
    ) -> ArrayT:
        """Renders line integrals at 70 keV from matrices, in NumPy, or in CuPy on its current stream.

        The arrays are on the projector's device, and are all float32 or all float64.

        Args:
            world_from_camera: [B, 4, 4], from each camera's frame to the world (LPS, mm).
            K: the intrinsics [3, 3] or [B, 3, 3], in pixels.
            width, height: of the images, in pixels.
            sdd: the mm from the source to the detector, where the rays end.
            displacement: [3, k, j, i] or [B, 3, k, j, i], in mm along L, P and S, as a DisplacementField's.
            world_from_field: with a displacement, [4, 4] or [B, 4, 4] from a node's (i, j, k, 1) to the
                world.

        Returns:
            The images [B, 1, H, W], of the same kind of array.
        """
        if (displacement is None) != (world_from_field is None):
            raise _core.InvalidArgument("give both a displacement and world_from_field, or neither")
        field = None if displacement is None else (displacement, world_from_field)
        images: ArrayT = _forward(
            self._prepared(), width, height, sdd, None, None, world_from_camera, K, field=field
        )
        return images

    def _sources(self) -> tuple[Any, ...]:
        return (self._volume,)

    def _prepare(self, stream: int) -> _core.Prepared:
        return _core.Prepared(self._volume, self._device, self._quality, stream, self._memory)


def render(
    volume: Volume,
    camera: Camera | Sequence[Camera] | None = None,
    device: str = "auto",
    quality: str = "standard",
    *,
    physics: Physics | None = None,
    seed: int = 0,
    preset: str | None = None,
    displacement: Fields = None,
) -> NDArray[np.float32]:
    """Renders an X-ray of a volume. To render it again and again, keep a `Projector` or a `Simulator`.

    Args:
        volume: the CT.
        camera: one camera, or B of one image size. Only a preset can do without.
        device: "auto", "cpu", "cuda" or "cuda:N".
        quality: "exact", "standard" or "fast", as for a `Projector`.
        physics: the beam, the detector and the display. Without it, pixels are line integrals at 70 keV.
        seed: it decides the noise, if the physics has any.
        preset: "chest" or "c-arm". It removes the table, extends the CT's ends, and gives the camera and the
            physics if they are None.
        displacement: a DisplacementField that deforms the volume for all cameras, or one for each.

    Returns:
        float32 [H, W] for one camera, and [B, H, W] for a list. Row 0 is the top.

    Example:
        >>> import drrkit
        >>> ct = drrkit.make_phantom(8).ct
        >>> camera = drrkit.CArm(drrkit.Panel(48, 32, 12.0), isocentre=ct.centre).view("ap")
        >>> drrkit.render(ct, camera, "cpu").shape
        (32, 48)
    """
    body: Volume | Body = volume
    if preset is not None:
        chosen = Preset(preset)
        body, physics = chosen.body(volume), physics or chosen.physics
        camera = chosen.camera(volume) if camera is None else camera
    if camera is None:
        raise TypeError("render needs a camera or a preset")
    if physics is None:
        return Projector(volume, device, quality).render(camera, displacement=displacement)
    images = (
        Simulator(body, physics, device, quality)
        .render(camera, seed=seed, displacement=displacement)
        .images[:, 0]
    )
    return images[0] if isinstance(camera, Camera) else images


def project(
    mu: ArrayT,
    world_from_index: ArrayT,
    world_from_camera: ArrayT,
    K: ArrayT,
    *,
    width: int,
    height: int,
    sdd: float,
    quality: str | None = None,
) -> ArrayT:
    """Renders line integrals of an array of attenuation, which is read in place from NumPy or CuPy.

    The arrays share one device, and are all float32 or all float64. `mu` may also be float16 beside float32.

    Args:
        mu: per mm, as [k, j, i], as C channels [C, k, j, i], or as N volumes [N, C, k, j, i].
        world_from_index: [4, 4], from a voxel's (i, j, k, 1) to the world (LPS, mm); or one for each view or
            volume.
        world_from_camera: [B, 4, 4], from each camera's frame to the world. N volumes may have [N, B, 4, 4].
        K: the intrinsics [3, 3] or [B, 3, 3], in pixels.
        width, height: of the images, in pixels.
        sdd: the mm from the source to the detector, where the rays end.
        quality: without one, a ray takes one sample from each voxel plane, which on a sharp volume may be
            several percent off. With any of "exact", "standard" and "fast" it integrates each cell exactly.

    Returns:
        [B, 1, H, W], [B, C, H, W] or [N, B, C, H, W], for those three shapes of `mu`.

    Example:
        >>> import numpy as np
        >>> import drrkit
        >>> grid = drrkit.Grid.centred((10, 10, 10), (10, 10, 10))
        >>> mu = np.full((10, 10, 10), 0.02)  # a cube of 100 mm
        >>> camera = drrkit.CArm(drrkit.Panel(3, 3)).view("ap")
        >>> poses = camera.world_from_camera[None]
        >>> images = drrkit.project(mu, grid.world_from_index, poses, camera.K, width=3, height=3, sdd=1020)
        >>> images.shape, round(float(images[0, 0, 1, 1]), 2)
        ((1, 1, 3, 3), 2.0)
    """
    if mu is None:
        raise TypeError("mu must be an array, but is None")
    images: ArrayT = _forward(None, width, height, sdd, mu, world_from_index, world_from_camera, K, quality)
    return images


def _forward(
    prepared: _core.Prepared | None,
    width: int,
    height: int,
    sdd: float,
    mu: Any,
    placement: Any,
    poses: Any,
    K: Any,
    quality: str | None = None,
    field: tuple[Any, Any] | None = None,
) -> Any:
    _core.check_detector(width, height, sdd)
    for name, array in ("mu", mu), ("world_from_index", placement), ("world_from_camera", poses), ("K", K):
        check_array(name, array)
    batch = volume_batch(mu, poses, library_of(poses).broadcast_to)
    if batch:
        placement, poses, K = batch.geometry(placement, poses, K)
    images, stream = empty_like_views(poses, (channels_of(mu), height, width))
    geometry = _core.Geometry(
        prepared, (width, height, sdd), quality, lend(placement), lend(poses), lend(K), stream
    )
    if field is None:
        count = 0 if mu is None else geometry.scratch_bytes(lend(mu))
        scratch = empty_like_views(poses[:1], (count // images.itemsize + 1,))[0] if count else None
        geometry.project(lend(mu), lend(images), scratch=lend(scratch))
    else:
        check_array("displacement", field[0])
        check_array("world_from_field", field[1])
        scratch, _ = empty_like_views(poses[:1], (_core.deformation_scratch_bytes(len(images), 0),))
        displacement = library_of(field[0]).ascontiguousarray(field[0])
        geometry.project_deformed(lend(displacement), lend(field[1]), lend(images), None, lend(scratch))
    return batch.unflat(images) if batch else images
