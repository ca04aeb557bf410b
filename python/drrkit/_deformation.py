"""Displacement fields from few parameters."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._core import Body, DisplacementField, Grid, InvalidArgument, Point3D, Pose, Vector3D, Volume
from ._files import numbers
from ._snapshot import Snapshot

Structures = str | Sequence[str]
Joint = Point3D | ArrayLike | None
WARP_SCALE: float = _core.WARP_SCALE


def _for_each_bone(name: str, vectors: ArrayLike | None) -> list[Vector3D]:
    rows = np.asarray([] if vectors is None else vectors, float)
    if rows.size and (rows.ndim != 2 or rows.shape[1] != 3):
        raise InvalidArgument(f"{name} must be [bones, 3], but is {list(rows.shape)}")
    return [Vector3D(*row) for row in rows]


class DeformationModel(Snapshot[_core.PreparedDeformation]):
    """The ways in which one body can deform: its bones move, it breathes, and it is warped and stretched.

    Args:
        body: the CT. Bones and lungs need a Body with labels.
        bones: for each bone that moves, its structures. Near a joint, the earlier bone stays rigid.
        joints: for each bone, the point of the world (LPS, mm) that it turns about, or None for its centre.
        lungs: their structures, such as `"lung*"`, which breathing needs.
        spacing: of the fields' grid, in mm. By default a 48th of the volume's diagonal; with bones a 200th.
        margin: the mm by which that grid goes beyond the volume, by default a 12th of the diagonal. Tissue
            that moves further out is lost.
        device: "auto", "cpu", "cuda" or "cuda:N".

    Example:
        >>> import drrkit
        >>> phantom = drrkit.make_phantom(8)
        >>> body = drrkit.Body(phantom.ct, drrkit.Labels.from_map(phantom.labels, phantom.label_names))
        >>> field = drrkit.DeformationModel(body, lungs="lung*", device="cpu").field(breathing=20)
        >>> camera = drrkit.CArm(drrkit.Panel(32, 32, 16.0)).view("ap")
        >>> drrkit.render(phantom.ct, camera, "cpu", displacement=field).shape
        (32, 32)
    """

    def __init__(
        self,
        body: Body | Volume,
        bones: Sequence[Structures] = (),
        joints: Sequence[Joint] | None = None,
        lungs: Structures = (),
        spacing: float | None = None,
        margin: float | None = None,
        device: str = "auto",
    ):
        super().__init__(device, "standard", None)
        self._body = Body(body) if isinstance(body, Volume) else body
        self._bones = [bones] if isinstance(bones, str) else list(bones)
        self._joints: list[Any] = [None] * len(self._bones) if joints is None else list(joints)
        if len(self._joints) != len(self._bones):
            raise InvalidArgument(f"there are {len(self._joints)} joints for {len(self._bones)} bones")
        self._lungs_spacing_margin = lungs, spacing, margin

    @property
    def grid(self) -> Grid:
        """The grid on which the model's fields lie."""
        return self._prepared().grid

    @property
    def joints(self) -> list[Point3D]:
        """For each bone, the point of the world (LPS, mm) that it turns about."""
        return self._prepared().joints

    def field(
        self,
        *,
        rotations: ArrayLike | None = None,
        translations: ArrayLike | None = None,
        breathing: float = 0.0,
        warp: float = 0.0,
        warp_scale: float = WARP_SCALE,
        stretch: float | Sequence[float] = 1.0,
        seed: int = 0,
    ) -> DisplacementField:
        """The displacement field of one posture.

        The bones move first. Then the patient breathes, is warped, and is stretched.

        Args:
            rotations: [bones, 3], each about its joint, as an axis in LPS whose length is the degrees.
            translations: [bones, 3], in mm along L, P and S.
            breathing: the mm by which the diaphragm descends, or rises if negative. It is at most half the
                lungs' height.
            warp: the rms length of a random smooth displacement, in mm. It is at most a third of
                `warp_scale`.
            warp_scale: about the width of the warp's bulges, in mm. It is at least three steps of the grid.
            stretch: a factor about the volume's centre, or one along each of L, P and S.
            seed: it decides the warp's shape.
        """
        motions = _for_each_bone("rotations", rotations), _for_each_bone("translations", translations)
        factors = Vector3D(*numbers("stretch", stretch, 3) or ())
        return self._prepared().field(_core.Posture(warp, warp_scale, factors, breathing, *motions, seed))

    def motions(
        self, rotations: ArrayLike | None = None, translations: ArrayLike | None = None
    ) -> list[Pose]:
        """Each bone's rigid motion of the world (LPS, mm), in the posture that `field` makes of these.

        Args:
            rotations: [bones, 3], each about its joint, as an axis in LPS whose length is the degrees.
            translations: [bones, 3], in mm along L, P and S.
        """
        motions = _for_each_bone("rotations", rotations), _for_each_bone("translations", translations)
        return self._prepared().motions_of(_core.Posture(0, WARP_SCALE, Vector3D(1, 1, 1), 0, *motions, 0))

    def __repr__(self) -> str:
        return f"<DeformationModel of {len(self._bones)} bones, on {self._device}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (*self._sources(), self._device)

    def _sources(self) -> tuple[Any, ...]:
        return self._body, self._bones, self._joints, *self._lungs_spacing_margin

    def _on(self, device: str) -> Any:
        return type(self)(*self._sources(), device)  # type: ignore[call-arg]

    def _prepare(self, stream: int) -> _core.PreparedDeformation:
        bones = list(zip(self._bones, self._joints, strict=True))
        return _core.PreparedDeformation(self._body, bones, *self._lungs_spacing_margin, self._device, stream)
