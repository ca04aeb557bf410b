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
    """The job's samples of these numbers, with their targets, as `run_batch` writes them on that device."""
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
    """Writes those of the shard's samples that `folder` lacks, as `drrkit batch` does.

    Args:
        device: also "all" for every GPU, or several between commas.
        patience: the seconds to wait for another run of these samples to end, before refusing.
        progress: called ten times a second. An exception in it, or Ctrl-C, stops the run cleanly.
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
    """Checks `folder` and every file that the shard needs, as `drrkit batch --dry-run` does.

    The result's `written` and `nbytes` are what `run_batch` would write, the latter as an estimate.

    Args:
        contact_sheet: a PNG to draw some samples in, with their targets. Nothing else is written.
    """
    return _core.dry_run(job_of(job), folder, contact_sheet, shard, device, reporter(progress), warn)
