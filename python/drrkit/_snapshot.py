"""What a Projector and a Simulator share."""

import os
import threading
import warnings
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

from . import _core
from ._arrays import handle_of
from ._core import Camera, Grid, Pose, Volume

Memory = float | str | None
PreparedT = TypeVar("PreparedT", _core.Prepared, _core.PreparedScene, _core.PreparedDeformation)


class Snapshot(Generic[PreparedT]):
    """Data that is prepared for one device, at its first use."""

    def __init__(self, device: str, quality: str, stream: Any, memory: Memory = None):
        _core.check_quality(quality)
        self._device = _core.device_name(str(device))
        self._quality = quality
        self._stream = stream
        self._memory = None if memory is None else _core.parse_bytes(str(memory))
        # One for each process, since a forked child would inherit a lock that another thread holds.
        self._locks: dict[int, threading.Lock] = {}
        self._snapshot: PreparedT | None = None

    @property
    def device(self) -> str:
        """The name of the device that it runs on, also when "auto" chose it."""
        return self._device

    @property
    def quality(self) -> str:
        """The quality that it was prepared for, which is "exact", "standard" or "fast"."""
        return self._quality

    @property
    def nbytes(self) -> int:
        """The bytes that it takes on its device. Asking for them prepares it."""
        return self._prepared().nbytes

    def _sources(self) -> tuple[Any, ...]:
        """The constructor's arguments before the device."""
        raise NotImplementedError

    def _prepare(self, stream: int) -> PreparedT:
        raise NotImplementedError

    def _prepared(self) -> PreparedT:
        if self._snapshot is None:
            with self._locks.setdefault(os.getpid(), threading.Lock()):
                if self._snapshot is None:
                    self._snapshot = self._prepare(handle_of(self._stream))
                    for text in self._snapshot.warnings:
                        warnings.warn(text, stacklevel=3)
        return self._snapshot

    def _on(self, device: str) -> Any:
        return type(self)(*self._arguments(device))

    def _arguments(self, device: str) -> tuple[Any, ...]:
        budget: tuple[Any, ...] = () if self._memory is None else (None, self._memory)
        return (*self._sources(), device, self._quality, *budget)

    def __repr__(self) -> str:
        sources = ", ".join(map(repr, self._sources()))
        budget = "" if self._memory is None else f", memory={self._memory}"
        return f"{type(self).__name__}({sources}, device={self._device!r}, quality={self._quality!r}{budget})"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments(self._device)


def warn_of_misses(cameras: Sequence[Camera], grids: Sequence[Grid]) -> None:
    missed = [i for i, camera in enumerate(cameras) if not any(camera.sees(grid) for grid in grids)]
    if missed and grids:
        which = "the camera" if len(cameras) == 1 else f"camera {', '.join(map(str, missed[:10]))}"
        warnings.warn(f"{which} misses the volume, whose centre is at {grids[0].centre}", stacklevel=3)


def warn_of_clipping(
    cameras: Sequence[Camera], volumes: Sequence[Volume], motions: Sequence[Sequence[Pose]] = ()
) -> bool:
    """Warns of the first camera within the anatomy. `motions` is empty, or has a list for each camera."""
    for i, camera in enumerate(cameras):
        for volume in map(Volume.moved, volumes, motions[i]) if motions and motions[i] else volumes:
            if text := _core.clipping_warning(camera, volume):
                warnings.warn(text if len(cameras) == 1 else f"for camera {i}, {text}", stacklevel=3)
                return True
    return False
