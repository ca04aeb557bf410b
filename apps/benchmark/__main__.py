"""Times drrkit beside its peers, in one run and at equal error."""

import argparse
import dataclasses
import importlib
import json
import os
import platform
from pathlib import Path

import torch

import drrkit

from .plot import plot
from .workload import Data, Row

ON_GPU_ONLY = ("gpu", "budgets", "sharp", "operators", "physics", "jobs", "growth")
SUITES = (*ON_GPU_ONLY, "scatter", "deformation", "registration", "real_xrays", "cpu", "loading")


def main() -> None:
    parser = argparse.ArgumentParser("scripts/benchmark", description=__doc__)
    parser.add_argument("ct", type=Path, help="the CT to render")
    parser.add_argument("--labels", type=Path, help="its label map; the eight largest structures are masks")
    parser.add_argument(
        "--names", type=Path, help="TotalSegmentator's for those labels, for the lung fields' job"
    )
    parser.add_argument(
        "--pelvis", type=Path, nargs=3, metavar=("CT", "LABELS", "NAMES"), help="for deformable registration"
    )
    parser.add_argument(
        "--xrays", type=Path, help="a folder of the real sets in docs/reference/registration-method.md"
    )
    parser.add_argument("--only", nargs="+", choices=SUITES, help="the default is all that can run here")
    parser.add_argument("--cases", type=int, default=200, help="of registration (default: 200)")
    parser.add_argument("--out", type=Path, default=Path("benchmark"), help="gets the endings .json and .png")
    arguments = parser.parse_args()

    has_gpu = torch.cuda.is_available()
    machine = {
        "cpu": f"{len(os.sched_getaffinity(0))} cores of {platform.machine()}",
        "gpu": torch.cuda.get_device_name() if has_gpu else None,
        "torch": str(torch.__version__),
        "drrkit": drrkit.__version__,
    }
    print(machine)
    labels = arguments.labels and arguments.labels.resolve()
    device = "cuda" if has_gpu else "cpu"
    data = Data(drrkit.read_volume(arguments.ct), arguments.ct.resolve(), labels, arguments.cases, device)
    data.names = arguments.names and arguments.names.resolve()
    data.xrays = arguments.xrays
    if arguments.pelvis:
        ct, label_map, names = arguments.pelvis
        volume = drrkit.read_volume(ct)
        data.pelvis = drrkit.Body(volume, drrkit.read_labels(label_map, volume, names=names))
    rows: list[tuple[str, Row]] = []
    for suite in arguments.only or [name for name in SUITES if has_gpu or name not in ON_GPU_ONLY]:
        print(f"\n{suite}")
        torch.cuda.empty_cache()
        for row in importlib.import_module(f".{suite}", __package__).run(data):
            print(row, flush=True)
            rows.append((suite, row))
            results = [{"suite": name, **dataclasses.asdict(each)} for name, each in rows]
            report = json.dumps({"machine": machine, "results": results}, indent=2)
            Path(f"{arguments.out}.json").write_text(report + "\n")
    plot(rows, f"{machine['gpu'] or 'No GPU'}, {machine['cpu']}", Path(f"{arguments.out}.png"))


main()
