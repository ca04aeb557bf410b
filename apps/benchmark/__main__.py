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

SUITES = {"cpu": False, "gpu": True, "loading": False}  # whether each needs a GPU


def main() -> None:
    parser = argparse.ArgumentParser("scripts/benchmark", description=__doc__)
    parser.add_argument("ct", type=Path, help="the CT to render")
    parser.add_argument(
        "--only", nargs="+", choices=SUITES, help="the default is all that this machine can run"
    )
    parser.add_argument("--json", type=Path, help="also write the results here")
    arguments = parser.parse_args()

    has_gpu = torch.cuda.is_available()
    machine = {
        "cpu": f"{len(os.sched_getaffinity(0))} cores of {platform.machine()}",
        "gpu": torch.cuda.get_device_name() if has_gpu else None,
        "torch": str(torch.__version__),
        "drrkit": drrkit.__version__,
    }
    print(machine)
    ct = drrkit.read_volume(arguments.ct)
    results = []
    for suite in arguments.only or [name for name, needs_gpu in SUITES.items() if has_gpu or not needs_gpu]:
        print(f"\n{suite}")
        for row in importlib.import_module(f".{suite}", __package__).run(ct):
            print(row, flush=True)
            results.append({"suite": suite, **dataclasses.asdict(row)})
    if arguments.json:
        arguments.json.write_text(json.dumps({"machine": machine, "results": results}, indent=2) + "\n")


main()
