"""What the torch modules share."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor

from .. import _core
from .._core import DeviceError, InvalidArgument
from .._snapshot import Snapshot

SnapshotT = TypeVar("SnapshotT", bound=Snapshot[Any])


def refuse_rocm() -> None:
    if torch.version.hip is not None:
        raise DeviceError(
            f"this torch is a ROCm build (HIP {torch.version.hip}); drrkit needs CUDA or the CPU"
        )


def given(**tensors: Tensor | None) -> dict[str, Tensor]:
    return {name: each for name, each in tensors.items() if each is not None}


def check_tensors(**arguments: object) -> None:
    """The library checks types, shapes and devices; these are the faults that would keep a call from it.

    They make any call fail, so one whose time counts looks for them only then.
    """
    for each in arguments.values():
        if isinstance(each, Tensor) and (each.is_cuda or each.is_cpu):
            continue
        got = "; ".join(
            f"{name} is "
            + (f"a tensor on {value.device}" if isinstance(value, Tensor) else f"a {type(value).__name__}")
            for name, value in arguments.items()
        )
        raise InvalidArgument(f"the inputs must be tensors on the CPU or a CUDA device, but {got}") from None


def check_constant(name: str, value: object) -> None:
    """Converting such a tensor to a number would drop its gradient without a word."""
    if isinstance(value, Tensor) and value.requires_grad and torch.is_grad_enabled():
        remedy = "; the focal length has one through K" if name == "sdd" else ""
        raise InvalidArgument(f"{name} has no gradient; detach it{remedy}")


class PreparedModule(torch.nn.Module, Generic[SnapshotT]):
    """A snapshot that is prepared anew wherever `.to()` sends the module."""

    _anchor: Tensor

    def _start(self, snapshot: SnapshotT) -> None:
        refuse_rocm()
        # It has no values; it shows where .to() has sent the module.
        self.register_buffer("_anchor", torch.empty(0, dtype=torch.uint8), persistent=False)
        self._adopt(snapshot)
        self._follow()

    @property
    def device(self) -> torch.device:
        """The device that the module is on, and is prepared for. `to` changes it."""
        return self._anchor.device

    def _adopt(self, snapshot: SnapshotT) -> None:
        self._snapshot = snapshot

    def _follow(self) -> None:
        if str(self.device) != self._snapshot.device:
            moved = self._snapshot._on(str(self.device))
            if self._anchor.is_cuda:
                try:
                    moved._prepared()  # now, so that the first call only enqueues
                except DeviceError:
                    torch.cuda.empty_cache()  # textures cannot come from what torch has cached
                    moved._prepared()
            self._adopt(moved)

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Any:
        before = self._anchor
        torch.nn.Module._apply(self, fn, recurse)
        try:
            self._follow()
        except _core.Error:
            self._anchor = before
            raise
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        torch.nn.Module.__setstate__(self, state)
        self._adopt(self._snapshot)
        self._follow()


class SnapshotModule(PreparedModule[SnapshotT]):
    """One that renders, with the size of its images."""

    def __init__(self, snapshot: SnapshotT, width: int, height: int, sdd: float):
        super().__init__()
        check_constant("sdd", sdd)
        _core.check_detector(width, height, sdd)
        self.width, self.height, self.sdd = int(width), int(height), float(sdd)
        self._start(snapshot)

    def extra_repr(self) -> str:
        """The image size, sdd and quality, which torch prints with the module."""
        return f"{self.width}x{self.height}, sdd={self.sdd}, quality={self._snapshot.quality}"

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "sdd":
            check_constant(name, value)
            value = float(value)
        super().__setattr__(name, value)
        if name in ("width", "height", "sdd") and hasattr(self, "_snapshot"):
            self._adopt(self._snapshot)
