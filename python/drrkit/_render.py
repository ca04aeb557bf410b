"""Rendering without torch."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import check_array, empty_like_views, lend, library_of
from ._core import Body, Camera, Physics, Preset, Volume
from ._simulator import Fields, Simulator, fields_by_view
from ._snapshot import Memory, Snapshot, warn_of_clipping, warn_of_misses
from ._volume_batch import channels_of, volume_batch

ArrayT = TypeVar("ArrayT")


class Projector(Snapshot[_core.Prepared]):
    """A snapshot of a volume, prepared once for one device, at its first use.

    `device` is "auto", "cpu", "cuda" or "cuda:N", and `quality` is "exact", "standard" or "fast". On a GPU
    the snapshot lives in the context of `stream`, or else in the device's primary context.

    `memory` is the most bytes that it may take, as a number or as text such as "4 GB". By default it takes
    about 12 for each voxel. More renders faster and prepares more slowly; less goes down to 2 for each voxel.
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
        return self._volume

    def sample_count(self, camera: Camera) -> int:
        """The bilinear samples that this camera's image takes, which its time is proportional to."""
        return self._prepared().sample_count(camera)

    def render(
        self, camera: Camera | Sequence[Camera], *, displacement: Fields = None
    ) -> NDArray[np.float32]:
        """Line integrals at 70 keV: [H, W] for one camera, and [B, H, W] for several of one size.

        `displacement` deforms the volume: one field for all cameras, or one for each.
        """
        cameras = [camera] if isinstance(camera, Camera) else list(camera)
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
        """[B, 4, 4] and [3, 3] or [B, 3, 3] -> [B, 1, H, W], in NumPy, or in CuPy on its current stream.

        `displacement`, [3, k, j, i] or [B, 3, k, j, i], and `world_from_field` are a DisplacementField's.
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
    """Prepares `volume` and renders it. To render it again and again, keep a `Projector` or a `Simulator`.

    A `preset`, "chest" or "c-arm", removes the table, and gives the camera and the physics if they are None.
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
    """Line integrals [B, 1, H, W] of `mu`, [k, j, i] per mm, read in place from a NumPy or CuPy array.

    `mu` [C, k, j, i] gives [B, C, H, W], and [N, C, k, j, i] with poses [N, B, 4, 4] gives [N, B, C, H, W].

    Without a `quality`, a ray takes one sample from each voxel plane, which on a sharp volume may be several
    percent off. With any of "exact", "standard" and "fast" it integrates each cell exactly.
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
