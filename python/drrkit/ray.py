"""A job's shards as Ray tasks: python -m drrkit.ray JOB.yaml --out FOLDER

Every node needs drrkit, and must see the job's files and the folder under the same paths.
"""

import argparse
import os
import sys
import time

from . import _batch
from ._core import Error, FileError, Job
from ._files import PathLike

try:
    import ray
except ImportError as error:
    raise ImportError("drrkit.ray needs Ray: pip install 'drrkit[ray]'") from error

__all__ = ["run_batch"]

# A lost worker's lock may outlive it until its file server notices.
_PATIENCE = 120.0


def _write_shard(
    job: Job, fingerprint: str, folder: str, shard: tuple[int, int], device: str, cores: int
) -> list[tuple[str, str]]:
    if job.fingerprint != fingerprint:
        raise FileError("a node sees other files for this job than the driver does")
    os.environ["DRRKIT_THREADS"] = str(cores)
    return _batch.run_batch(job, folder, shard=shard, device=device, patience=_PATIENCE).failures


def _wait_for_gpus(count: int, timeout: float) -> None:
    # An autoscaler starts workers only for a demand, and a placement group is one.
    demand = ray.util.placement_group([{"GPU": 1}] * count)
    deadline = time.monotonic() + timeout
    try:
        while (present := int(ray.cluster_resources().get("GPU", 0))) < count:
            if time.monotonic() >= deadline:
                raise Error(
                    f"after {timeout:g} s, the Ray cluster has {present} of the {count} GPUs asked for"
                )
            time.sleep(0.1)
    finally:
        ray.util.remove_placement_group(demand)


def run_batch(
    job: Job | PathLike,
    folder: PathLike,
    *,
    address: str | None = None,
    shards: int | None = None,
    device: str = "auto",
    wait_for_gpus: int = 0,
    timeout: float = 600,
) -> dict[str, str]:
    """Writes a job's whole data set on a Ray cluster, with a task for each shard.

    Every node needs drrkit, and must see the job's files and the folder under the same paths.

    Args:
        job: a Job, or a job file.
        folder: where the samples and their manifests go. Samples that it has already are kept.
        address: of a running cluster. By default it is the one that has been joined; else the one that
            RAY_ADDRESS names, as under `ray job submit`; else a new local one.
        shards: the number of tasks. By default it is four for each that can run at once.
        device: "cuda" gives each task a GPU, and "cpu" none. "auto" is "cuda" if the cluster has one.
        wait_for_gpus: how many GPUs to ask the cluster for, and to wait for, before starting.
        timeout: the most seconds to wait for them.

    Returns:
        A dict from each CT that was skipped to the cause.
    """
    described = _batch.job_of(job)
    if device not in ("auto", "cpu", "cuda") or (shards is not None and shards < 1):
        raise ValueError("device must be auto, cpu or cuda, and shards at least 1")
    if wait_for_gpus < 0 or not timeout >= 0 or (wait_for_gpus and device == "cpu"):
        raise ValueError(
            "wait_for_gpus and timeout must not be negative, and the device cpu waits for no GPU"
        )
    address = address or os.environ.get("RAY_ADDRESS") or None
    is_ours = not ray.is_initialized()
    if is_ours and address is None:
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        ray.init(address="local", include_dashboard=False)
    elif is_ours:
        ray.init(address=address)
    try:
        if wait_for_gpus:
            _wait_for_gpus(wait_for_gpus, timeout)
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
        with_gpus = [] if device == "cpu" else [node for node in nodes if node.get("GPU")]
        if device == "cuda" and not with_gpus:
            raise Error("the Ray cluster has no GPU; if its workers have yet to start, give --wait-for-gpus")
        shares = [node["CPU"] / node["GPU"] for node in with_gpus] or [min(4, node["CPU"]) for node in nodes]
        cores = max(1, int(min(shares, default=1)))
        at_once = sum(node["GPU"] for node in with_gpus) or sum(node["CPU"] // cores for node in nodes)
        count = shards or min(len(described), 4 * max(1, int(at_once)))
        task = ray.remote(num_cpus=cores, num_gpus=1 if with_gpus else 0, max_retries=10)(_write_shard)
        common = ray.put(described), described.fingerprint, os.path.abspath(folder)
        results = ray.get(
            [
                task.remote(*common, (index, count), "cuda" if with_gpus else "cpu", cores)
                for index in range(count)
            ]
        )
        return dict(failure for failures in results for failure in failures)
    except ray.exceptions.RayTaskError as error:
        raise error.cause from None
    finally:
        if is_ours:
            ray.shutdown()


def _main() -> int:
    parser = argparse.ArgumentParser("python -m drrkit.ray", description="Renders a job's data set on Ray.")
    parser.add_argument("job")
    parser.add_argument("--out", required=True, help="a folder that every node sees")
    parser.add_argument("--address", help="of a running cluster; by default RAY_ADDRESS, or a new local one")
    parser.add_argument("--shards", type=int, help="the number of tasks")
    parser.add_argument("--device", default="auto", choices=["auto", "cpu", "cuda"])
    parser.add_argument("--wait-for-gpus", type=int, default=0, metavar="N", help="start once there are N")
    parser.add_argument("--timeout", type=float, default=600, help="the most seconds to wait for them")
    options = vars(parser.parse_args())
    try:
        failures = run_batch(options.pop("job"), options.pop("out"), **options)
    except (Error, ValueError, ConnectionError, ray.exceptions.RayError) as error:
        print(f"drrkit: error: {error}", file=sys.stderr)
        return 1
    for cause in failures.values():
        print(f"drrkit: error: skipped a CT: {cause}", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    # By its own name, so that Ray's workers import the task and are not sent this script.
    from drrkit.ray import _main as main

    sys.exit(main())
