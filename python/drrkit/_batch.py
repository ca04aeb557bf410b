"""Data sets on disk."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from . import _core
from ._core import BatchSummary, Job
from ._files import FileWarning, PathLike
from ._simulator import ArraySpec, Radiographs, SceneLayout, from_flat, output_specs

JobLike = Job | PathLike | Mapping[str, Any]


def job_of(job: JobLike) -> Job:
    if isinstance(job, Mapping):
        return Job(job)
    return job if isinstance(job, Job) else _core.read_job(job)


def warn(text: str) -> None:
    warnings.warn(text, FileWarning, stacklevel=3)


def reporter(progress: Callable[[BatchSummary], object] | None) -> Callable[[BatchSummary], None]:
    def report(summary: BatchSummary) -> None:  # Python looks for Ctrl-C whenever this runs
        if progress is not None:
            progress(summary)

    return report


def specs_of(job: Job, count: int) -> dict[str, ArraySpec]:
    layout = SceneLayout(len(job.target_names), len(job.landmark_names), *job._has_photons_and_parts)
    return output_specs(count, job.width, job.height, layout, **job._wanted)


def render_samples(job: JobLike, ids: int | Sequence[int], device: str = "auto") -> Radiographs[NDArray[Any]]:
    """Renders a job's samples by number, as `run_batch` writes them on that device.

    Args:
        job: a Job, a job file, or a dict of its keys.
        ids: one sample's number, or B of them. They count from 0.
        device: "auto", "cpu", "cuda" or "cuda:N".

    Returns:
        The images [B, 1, H, W] and the targets that the job asks for, as NumPy arrays.
    """
    job, numbers = job_of(job), list(ids) if hasattr(ids, "__iter__") else [ids]
    sampler = _core.Sampler(job, _core.device_name(str(device)), None)
    draw = sampler.draw_chosen(numbers)
    for text in sampler.take_warnings():
        warn(text)
    return from_flat(draw.render_on_host(), specs_of(job, len(numbers)))


def run_batch(
    job: JobLike,
    folder: PathLike,
    *,
    shard: tuple[int, int] = (0, 1),
    device: str = "auto",
    patience: float = 0,
    progress: Callable[[BatchSummary], object] | None = None,
) -> BatchSummary:
    """Writes a job's data set into a folder, as `drrkit batch` does.

    It writes only the samples that the folder lacks, so a second call resumes the first. A CT that cannot be
    used is skipped, and listed in the result's `failures`.

    Args:
        job: a Job, a job file, or a dict of its keys.
        folder: where the samples and their manifest go. One that holds another job is refused.
        shard: (index, count), to write one of `count` parts, counted from 0. The parts may run at the same
            time.
        device: "auto", "cpu", "cuda" or "cuda:N"; several between commas; or "all" for every GPU.
        patience: the seconds to wait for another run of these samples to end, before refusing.
        progress: called with a BatchSummary ten times a second. An exception in it, or Ctrl-C, stops the run
            cleanly.

    Example:
        >>> import drrkit
        >>> ct = drrkit.make_phantom(8).ct
        >>> job = {"volumes": [{"ct": ct}], "views": 4, "detector": {"width": 32, "pixel": 12}}
        >>> summary = drrkit.run_batch(job, "data", device="cpu")
        >>> summary.total, summary.complete
        (4, True)
    """
    return _core.run_batch(job_of(job), folder, shard, device, patience, reporter(progress), warn)


def dry_run(
    job: JobLike,
    folder: PathLike,
    *,
    contact_sheet: PathLike | None = None,
    shard: tuple[int, int] = (0, 1),
    device: str = "auto",
    progress: Callable[[BatchSummary], object] | None = None,
) -> BatchSummary:
    """Checks a job's folder and every file that it needs, as `drrkit batch --dry-run` does.

    Args:
        job: a Job, a job file, or a dict of its keys.
        folder: where `run_batch` would write.
        contact_sheet: a PNG to draw some samples in, with their targets. Nothing else is written.
        shard, device, progress: as for `run_batch`.

    Returns:
        A summary whose `written` and `nbytes` are what `run_batch` would write, the latter as an estimate.
    """
    return _core.dry_run(job_of(job), folder, contact_sheet, shard, device, reporter(progress), warn)
