"""Other renderers, set to render drrkit's cameras."""

import subprocess
import tempfile
import time
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

import drrkit
from drrkit.torch import attenuation, camera_tensors

from .workload import FIELD, SDD, SOD, Reference


class Nanodrr:
    """Its Triton path on a GPU, with its rays made once."""

    def __init__(self, ct: drrkit.Volume, views: Sequence[drrkit.Camera], device: str):
        from nanodrr.data import Subject
        from nanodrr.drr import DRR

        self.poses, K = camera_tensors(views, device)
        self.mu = attenuation(ct, device)[None, None]
        placement = self.mu.new_tensor(ct.world_from_index)
        size = self.mu.new_tensor(ct.grid.size)
        to_grid = torch.diag(torch.cat([2 / size, size.new_ones(1)]))
        to_grid[:3, 3] = 1 / size - 1
        self._subject = Subject(
            self.mu,
            torch.zeros_like(self.mu),
            placement,
            placement.inverse(),
            to_grid,
            size,
            0,
            convert_to_mu=False,
        )
        K[:, :2, 2] += 0.5  # its first pixel's centre is at 0.5
        self._drr = DRR(K[:1].inverse(), K.new_tensor([views[0].sdd]), views[0].height, views[0].width)
        self._backend = "triton" if self.mu.is_cuda else "torch"
        self.samples = 32

    def __call__(self, poses: Tensor) -> Tensor:
        images: Tensor = self._drr(self._subject, poses, self.samples, backend=self._backend)
        return images

    def __str__(self) -> str:
        return f"nanodrr {version('nanodrr')}, {self.samples} samples"

    def match(self, reference: Reference, error: float) -> float:
        """Takes the fewest samples, in steps of 3%, that reach `error`, and returns the error with those."""
        self.samples = 32
        while (reached := reference.error(self(self.poses))) > error and self.samples < 4000:
            self.samples = round(self.samples * 1.03)
        return reached


def plastimatch_orbit(ct: drrkit.Volume, count: int, side: int) -> tuple[float, Tensor]:
    """Microseconds a view, and the images, of `count` views round the patient, starting from the left.

    A run of one view is taken off, so that reading the volume does not count.
    """
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        drrkit.write_volume(
            folder / "mu.nii", drrkit.Volume(attenuation(ct), ct.world_from_index, "attenuation")
        )

        def seconds(views: int) -> float:
            options = {"-i": "exact", "-P": "none", "-t": "raw", "-a": views, "-N": 360 / count, "--sad": SOD}
            options |= {"--sid": SDD, "-r": f"{side} {side}", "-z": f"{FIELD} {FIELD}", "-O": folder / "view"}
            options |= {"-o": " ".join(map(str, ct.centre)), "-I": folder / "mu.nii"}
            start = time.perf_counter()
            words = [str(word) for pair in options.items() for word in pair]
            subprocess.run(["plastimatch", "drr", *words], check=True, capture_output=True)
            return time.perf_counter() - start

        one, every = (min(seconds(views) for _ in range(3)) for views in (1, count))
        images = [
            np.fromfile(path, np.float32).reshape(side, side) for path in sorted(folder.glob("view*.raw"))
        ]
    return 1e6 * (every - one) / (count - 1), 10 * torch.tensor(np.array(images))  # its lengths are in cm
