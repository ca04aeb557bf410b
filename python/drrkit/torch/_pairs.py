"""A job's samples, rendered on the fly."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, distributed
from torch.utils.data import IterableDataset, get_worker_info

from .. import _core
from .._batch import JobLike, job_of, specs_of, warn
from .._core import InvalidArgument
from .._simulator import Radiographs
from ._batch import Pairs
from ._module import refuse_rocm
from ._redraw import render_runs
from ._tensors import lend, scene_outputs, stream_of

# Where each starts in a row of Draw.tables(), after the camera's pose.
_K, _SDD, _KVP, _PHOTONS, _TOOLS = 16, 25, 26, 27, 28


def _require_same(key: str, stored: object, own: object) -> None:
    if stored != own:
        raise InvalidArgument(f"the state is of another {key}: {stored!r}, and not {own!r}")


class TrainingPairs(IterableDataset[Pairs]):
    """Batches of a job's samples, rendered on torch's current stream. It needs no DataLoader.

    One loop over it is one pass over the job, in `len(pairs)` batches of type `Pairs`. The first pass has the
    samples that `drrkit batch` writes, and each later one draws new ones. A loop that is left goes on where
    it stopped. The defaults are looked up when a loop starts, so it may be made before the process group is.

    Args:
        job: a Job, a job file, or a dict of its keys.
        batch_size: in images. It must be a multiple of the job's `images_per_scene`.
        device: by default the current GPU, or the CPU if there is none.
        memory: the most bytes of CTs to keep on the device. By default it is a quarter of all.
        rank, world_size: this process's share of each pass. By default they are torch.distributed's.
        fixed: every loop is then the whole first pass, as a validation set needs.

    Attributes:
        job: the Job, which has the names of the targets, landmarks, tools and volumes.
        batch_size: the images in a batch. A pass's last batch may have fewer.
        fixed: whether every loop is the whole first pass.

    Example:
        >>> import drrkit
        >>> from drrkit.torch import TrainingPairs
        >>> ct = drrkit.make_phantom(8).ct
        >>> job = {"volumes": [{"ct": ct}], "views": 6, "detector": {"width": 32, "pixel": 12}}
        >>> for batch in TrainingPairs(job, batch_size=4, device="cpu"):
        ...     print(batch.ids.tolist(), batch.images.shape)
        [0, 1, 2, 3] torch.Size([4, 1, 32, 32])
        [4, 5] torch.Size([2, 1, 32, 32])
    """

    fixed = False

    def __init__(
        self,
        job: JobLike,
        batch_size: int,
        device: torch.device | str | None = None,
        *,
        memory: int | None = None,
        rank: int | None = None,
        world_size: int | None = None,
        fixed: bool = False,
    ):
        refuse_rocm()
        self.job = job_of(job)
        if batch_size < 1:
            raise InvalidArgument(f"there is no batch of {batch_size}")
        if batch_size % self.job.images_per_scene:
            raise InvalidArgument(
                f"a batch of {batch_size} would split a scene of {self.job.images_per_scene} images"
            )
        self.batch_size, self._memory, self.fixed = batch_size, memory, fixed
        self._device = None if device is None else torch.device(device)
        # GPU 0 is current until a process chooses its own. Any other has been chosen.
        if (
            self._device in (None, torch.device("cuda"))
            and torch.cuda.is_initialized()
            and torch.cuda.current_device() > 0
        ):
            self._device = torch.device("cuda", torch.cuda.current_device())
        self._given_rank, self._given_world_size = rank, world_size
        self._group: tuple[int, int] | None = None  # the last process group's rank and size
        self._position = 0  # the samples that this rank has had
        self._world_size = 1  # of the ranks that have had as many
        self._is_loaded = False  # those two are from a state
        self._specs: dict[int, Any] = {}
        self._sampler: _core.Sampler | None = None
        self._sampler_device: torch.device | None = None
        if self._knows_world_size():
            self._ranks()

    @property
    def device(self) -> torch.device:
        """The device that the batches are rendered on."""
        return torch.empty(0, device=self._device or ("cuda" if torch.cuda.is_available() else "cpu")).device

    def __len__(self) -> int:
        _, world_size = self._ranks()
        return -(-self._share(world_size) // self.batch_size)

    def __iter__(self) -> Iterator[Pairs]:
        if get_worker_info() is not None:
            raise InvalidArgument("TrainingPairs loads in threads of its own; use it with num_workers=0")
        rank, world_size = self._ranks()
        self._position, self._world_size = self._position_among(world_size), world_size
        each, share, device = self.job.images_per_scene, self._share(world_size), self.device
        first = rank * (len(self.job) // each) // world_size * each

        def number(position: int) -> int:
            return (0 if self.fixed else position // share * len(self.job)) + first + position % share

        def batch_at(position: int) -> Pairs:
            count = min(self.batch_size, share - position % share)
            draw = self._sampler_on(device).draw(number(position), count, number(position + count))
            return self._render(device, draw)

        if self.fixed:
            yield from map(batch_at, range(0, share, self.batch_size))
            return
        end = (self._position // share + 1) * share
        while self._position < end:
            pairs = batch_at(self._position)
            self._position += len(pairs.ids)
            yield pairs

    def samples(self, ids: Sequence[int] | Tensor) -> Pairs:
        """Renders the samples of these numbers as one batch. Those from `len(job)` on are of later passes."""
        return self._render(self.device, self._sampler_on(self.device).draw_chosen([int(n) for n in ids]))

    def render(self, batch: Pairs, world_from_camera: Tensor, K: Tensor | None = None) -> Radiographs[Tensor]:
        """Renders a batch's scenes again from other poses. All else is as in the batch, noise included.

        Args:
            batch: one that this object gave.
            world_from_camera: [B, 4, 4], from each camera's frame to the world of its CT (LPS, mm).
            K: the intrinsics [3, 3] or [B, 3, 3], in pixels. By default they are the batch's.

        Returns:
            The images [B, 1, H, W] and the job's targets. The images, lengths, shares and landmarks are
            differentiable in the poses.
        """
        if world_from_camera.shape != batch.world_from_camera.shape:
            raise InvalidArgument(
                f"world_from_camera must be [{len(batch.ids)}, 4, 4], but is {list(world_from_camera.shape)}"
            )
        draw = self._sampler_on(self.device).draw_chosen(batch.ids.tolist())
        K = batch.K if K is None else K.expand(len(batch.ids), 3, 3)
        result: Radiographs[Tensor] = render_runs(self.job, draw, world_from_camera.float(), K.float())
        return result

    @property
    def nbytes(self) -> int:
        """The bytes that the CTs now take on the device."""
        return 0 if self._sampler is None else self._sampler.nbytes

    def state_dict(self) -> dict[str, Any]:
        """The position after the last batch, as a dict for a checkpoint. It is the same on every rank."""
        world_size = self._world_size if self._is_loaded else self._ranks()[1]
        position = self._position_among(world_size)
        return {"version": 1, "job": self.job.fingerprint, "world_size": world_size, "position": position}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Goes on from the position in a `state_dict`. One of another job or world size is refused."""
        expected: dict[str, object] = {"version": 1, "job": self.job.fingerprint}
        if self._knows_world_size():
            _, expected["world_size"] = self._ranks()
        for key, value in expected.items():
            _require_same(key, state.get(key), value)
        self._position, self._world_size, self._is_loaded = int(state["position"]), state["world_size"], True

    def __repr__(self) -> str:
        return f"TrainingPairs({self.job!r}, batch_size={self.batch_size})"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_sampler": None, "_specs": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_first" in state:  # version 0.1.0 stores the rank's first sample and its device
            world_size = state["_world_size"]
            rank = -(-state["_first"] * world_size // len(state["job"]))
            state |= {"_given_rank": rank, "_given_world_size": world_size, "_device": state.pop("device")}
            state |= {"_group": None, "_is_loaded": True, "_sampler_device": None}
            del state["_first"], state["_share"]
        vars(self).update({"_specs": {}} | state)

    def _knows_world_size(self) -> bool:
        if distributed.is_available() and distributed.is_initialized():
            self._group = distributed.get_rank(), distributed.get_world_size()
        return self._group is not None or self._given_world_size is not None

    def _ranks(self) -> tuple[int, int]:
        """This process's rank, and how many there are."""
        self._knows_world_size()
        rank, world_size = self._group or (0, 1)
        rank = rank if self._given_rank is None else self._given_rank
        world_size = world_size if self._given_world_size is None else self._given_world_size
        if not 0 <= rank < world_size:
            raise InvalidArgument(f"there is no batch of {self.batch_size} for rank {rank} of {world_size}")
        return rank, world_size

    def _share(self, world_size: int) -> int:
        """All ranks have equally many samples in a pass, so two neighbours may share one."""
        each = self.job.images_per_scene
        return -(-len(self.job) // each // world_size) * each

    def _position_among(self, world_size: int) -> int:
        """Batches from before the process group do not count, since only some ranks may have drawn them."""
        if self._is_loaded:
            _require_same("world_size", self._world_size, world_size)
        return self._position if world_size == self._world_size else 0

    def _sampler_on(self, device: torch.device) -> _core.Sampler:
        if self._sampler is None or device != self._sampler_device:
            self._sampler, self._sampler_device = _core.Sampler(self.job, str(device), self._memory), device
        return self._sampler

    def _render(self, device: torch.device, draw: _core.Draw) -> Pairs:
        for text in self._sampler_on(device).take_warnings():
            warn(text)
        numbers, values = (torch.from_numpy(table).to(device, non_blocking=True) for table in draw.tables())
        if len(numbers) not in self._specs:
            self._specs[len(numbers)] = specs_of(self.job, len(numbers))
        tensors, outputs = scene_outputs(values, self._specs[len(numbers)])
        workspace = values.new_empty(draw.workspace_bytes, dtype=torch.uint8)
        draw.render(outputs, lend(workspace), stream_of(values))
        # Under exposure control, the device chooses them.
        photons = tensors.pop("photons", values[:, _PHOTONS])
        return Pairs(
            **tensors,
            ids=numbers[:, 0],
            volumes=numbers[:, 1],
            world_from_camera=values[:, :_K].unflatten(1, (4, 4)),
            K=values[:, _K:_SDD].unflatten(1, (3, 3)),
            sdd=values[:, _SDD],
            kvp=values[:, _KVP],
            photons=photons,
            world_from_tool=values[:, _TOOLS:].unflatten(1, ((values.shape[1] - _TOOLS) // 16, 4, 4)),
        )
