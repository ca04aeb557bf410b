"""Training pairs and data sets, at 256x256 with a spectrum and noise, on a GPU."""

import itertools
import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch
import yaml

import drrkit
from drrkit.torch import TrainingPairs

from .workload import FIELD, SDD, Data, Row

LUNG_FIELDS = Path(__file__).resolve().parents[2] / "data/jobs/chest/lung_fields.yaml"
OUTPUTS = {"TIFF": {}, "PNG": {"images": "png"}, "WebDataset": {"format": "webdataset"}}


def describe(data: Data, folder: Path, volumes: int, views: int, **more: Any) -> drrkit.Job:
    """The CT stands for several: each entry is loaded and kept on its own."""
    places = {f"mark {n}": data.ct.centre + drrkit.Vector3D(5 * n, 0, 9 * n) for n in range(-7, 7)}
    drrkit.write_landmarks(folder / "marks.csv", [drrkit.Landmark(*each) for each in places.items()])
    labels = str(data.labels) if "targets" in more else None
    entry = {"ct": str(data.path), "landmarks": "marks.csv", "labels": labels}
    if labels and data.names:
        entry["label_names"] = str(data.names)
    detector = {"width": 256, "height": 256, "pixel": FIELD / 256, "sdd": SDD}
    physics = {"kvp": [80, 120], "photons": [3e3, 3e4]}
    job = {"volumes": [entry] * volumes, "views": views, "detector": detector, "physics": physics}
    return drrkit.Job(json.dumps(job | more), folder)


def on_the_fly(name: str, job: drrkit.Job, target: int | None, batches: int = 400) -> Row:
    source = TrainingPairs(job, 64, "cuda")
    pairs = iter(source)
    for count in (20, batches):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in itertools.islice(pairs, count):
            pass
    torch.cuda.synchronize()
    rate = 64 * batches / (time.perf_counter() - start)
    note = f"{rate:,.0f} pairs/s" + (f" (target {target:,})" if target else "")
    return Row(name, 1e6 / rate, note=f"{note}; {source.nbytes / 1e6:,.0f} MB of CTs")


def lung_fields(data: Data) -> Iterator[Row]:
    job = yaml.safe_load(LUNG_FIELDS.read_text())
    job["volumes"][0] |= {"ct": data.path, "labels": data.labels, "label_names": data.names}
    yield on_the_fly("the lung fields' job", drrkit.Job(job), 4000, 100)
    rigid = {key: value for key, value in job.items() if key not in ("patient", "targets")}
    yield on_the_fly("that job without deformation and masks", drrkit.Job(rigid), 15_000, 200)
    used = []
    for views in 640, 6400:
        pairs = TrainingPairs(job | {"views": views}, 64, "cuda")
        torch.cuda.reset_peak_memory_stats()
        start = time.perf_counter()
        count = sum(len(batch.ids) for batch in pairs)
        torch.cuda.synchronize()
        took = (time.perf_counter() - start) / count
        used.append(f"{(torch.cuda.max_memory_allocated() + pairs.nbytes) / 1e6:,.0f} MB for {views:,} views")
    yield Row("that job, with loading", 1e6 * took, note=", ".join(used))


def many_masks(data: Data, folder: Path) -> Iterator[Row]:
    assert data.labels is not None
    names = [each.name for each in drrkit.read_labels(data.labels, data.ct, names=data.names).structures]
    bones = [name for name in names if name.startswith(("rib_", "vertebrae_T"))]
    for chosen, target in (bones, 15_000), (names, 8000):
        job = describe(data, folder, 4, 10**6, targets={"structures": chosen})
        yield on_the_fly(f"a pair with {len(chosen)} masks, 4 CTs", job, target, 100)


def many_cts(data: Data, folder: Path) -> Iterator[Row]:
    targets = {"structures": ["heart", {"lungs": "lung*"}]}
    job = describe(data, folder, 400, 16, targets=targets)
    yield on_the_fly("two masks, 16 views of each file", job, 700, 60)
    job = describe(data, folder, 32, 10**6, targets=targets, memory="250 MB", order={"mix": 32, "run": 1})
    yield on_the_fly("two masks, 32 CTs of 250 MB in turn", job, 6000, 100)


def disk_rate(folder: Path, count: int, size: int) -> float:
    """The files of that size that all cores can write in a second."""
    content, cores = os.urandom(size), len(os.sched_getaffinity(0))
    for core in range(cores):
        (folder / str(core)).mkdir(parents=True)
    start = time.perf_counter()
    with ThreadPoolExecutor(cores) as pool:
        list(pool.map(lambda n: (folder / f"{n % cores}/{n}").write_bytes(content), range(count)))
    rate = count / (time.perf_counter() - start)
    shutil.rmtree(folder)
    return rate


def run(data: Data) -> Iterator[Row]:
    if data.labels is not None and data.names is not None:
        yield from lung_fields(data)
    with tempfile.TemporaryDirectory(dir=".") as name:
        folder = Path(name)
        yield on_the_fly("a pair with pose and landmarks, 4 CTs", describe(data, folder, 4, 10**6), 25_000)
        if data.labels is not None:
            structures = drrkit.read_labels(data.labels, data.ct, names=data.names).structures
            largest = sorted(structures, key=lambda each: -each.voxel_count)[:8]
            job = describe(data, folder, 4, 10**6, targets={"structures": [each.name for each in largest]})
            yield on_the_fly("a pair with eight masks, 4 CTs", job, 10_000)
        if data.labels is not None and data.names is not None:
            yield from many_masks(data, folder)
            yield from many_cts(data, folder)
        yield on_the_fly("a pair, with a new CT every 2,000", describe(data, folder, 100, 2000), None, 800)
        count = 16_000
        for kind, output in OUTPUTS.items():
            job, start = describe(data, folder, 4, count // 4, output=output), time.perf_counter()
            written = drrkit.run_batch(job, folder / "out", device="cuda").nbytes
            rate = count / (time.perf_counter() - start)
            shutil.rmtree(folder / "out")
            disk = disk_rate(folder / "plain", count, written // count)
            note = f"{rate:,.0f} images/s (target 3,000); the disk takes {disk:,.0f}"
            yield Row(f"batch, {kind}, with loading", 1e6 / rate, note=note)
