"""Other renderers, set to render drrkit's cameras."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from importlib.metadata import version

import numpy as np
import torch
from torch import Tensor

import drrkit
from drrkit.torch import attenuation, camera_tensors

from .workload import Reference, pixel_grid


class Peer(ABC):
    """A renderer that takes `samples` equal steps along each ray. What no pose changes is made once."""

    has_pose_gradient = True

    def __init__(self, ct: drrkit.Volume, views: Sequence[drrkit.Camera], device: str):
        self.poses, self.K = camera_tensors(views, device)
        self.mu = attenuation(ct, device)
        self.samples, self.side = 32, views[0].width
        self._placement = self.mu.new_tensor(ct.world_from_index)
        self._size = self.mu.new_tensor(ct.grid.size)
        self._view = views[0]

    @abstractmethod
    def __call__(self, poses: Tensor) -> Tensor: ...

    def __str__(self) -> str:
        name = type(self).__name__.lower()
        return f"{name} {version(name)}, {self.samples} samples"

    def match(self, reference: Reference, error: float) -> float:
        """Takes the fewest samples, to 2%, that reach `error`, or else 4000; returns the error with those."""
        low, high = 32, 4000
        while high > 1.02 * low + 1:
            self.samples = round((low * high) ** 0.5)
            is_enough = reference.error(self(self.poses)) <= error
            low, high = (low, self.samples) if is_enough else (self.samples, high)
        self.samples = high
        return reference.error(self(self.poses))

    def _to_pixels(self) -> Tensor:
        """[H, W, 3]: from the source to each pixel, in the camera's frame."""
        rays: Tensor = pixel_grid(self._view, self.mu) @ self.K[0].inverse().T
        return self._view.sdd * rays


class Nanodrr(Peer):
    """Its Triton path on a GPU."""

    def __init__(self, ct: drrkit.Volume, views: Sequence[drrkit.Camera], device: str):
        from nanodrr.data import Subject
        from nanodrr.drr import DRR

        super().__init__(ct, views, device)
        self.mu = self.mu[None, None]
        to_grid = torch.diag(torch.cat([2 / self._size, self._size.new_ones(1)]))
        to_grid[:3, 3] = 1 / self._size - 1
        placements = self._placement, self._placement.inverse(), to_grid
        self._subject = Subject(
            self.mu, torch.zeros_like(self.mu), *placements, self._size, 0, convert_to_mu=False
        )
        K = self.K[:1].clone()
        K[:, :2, 2] += 0.5  # its first pixel's centre is at 0.5
        self._drr = DRR(K.inverse(), K.new_tensor([self._view.sdd]), self._view.height, self._view.width)
        self._backend = "triton" if self.mu.is_cuda else "torch"

    def __call__(self, poses: Tensor) -> Tensor:
        images: Tensor = self._drr(self._subject, poses, self.samples, backend=self._backend)
        return images

    def of_volume(self, mu: Tensor, poses: Tensor) -> Tensor:
        """With `mu`, [1, 1, k, j, i], in place of its own."""
        self._subject._image_hu = mu
        return self(poses)


class Diffdrr(Peer):
    """Its trilinear renderer, eight views at a time, since it holds every sample in memory."""

    def __init__(self, ct: drrkit.Volume, views: Sequence[drrkit.Camera], device: str):
        from diffdrr.renderers import Trilinear

        super().__init__(ct, views, device)
        self._renderer = Trilinear()
        self._rays = self._to_pixels().flatten(0, 1)
        self._lengths = self._rays.norm(dim=-1)
        self._index_from_world = self._placement.inverse()

    def __call__(self, poses: Tensor) -> Tensor:
        images = []
        for part in (self._index_from_world @ poses).split(8):
            source = part[:, None, :3, 3]
            target = source + self._rays @ part[:, :3, :3].mT
            lengths = self._lengths.expand(len(part), 1, -1)
            images.append(self._renderer(self.mu.permute(2, 1, 0), source, target, lengths, self.samples))
        return torch.cat(images).view(-1, 1, self._view.height, self._view.width)


class Astra(Peer):
    """One sample for each voxel plane, in place. Its poses are fixed when it is made."""

    has_pose_gradient = False

    def __init__(self, ct: drrkit.Volume, views: Sequence[drrkit.Camera], device: str):
        import astra

        super().__init__(ct, views, device)
        size, spacing = np.array(ct.grid.size), np.array(list(ct.grid.spacing))
        # Its volume lies along the axes, about the origin.
        from_index = np.diag([*spacing, 1])
        from_index[:3, 3] = -(size - 1) / 2 * spacing
        vectors = []
        for view in views:
            pose = from_index @ np.linalg.inv(ct.world_from_index) @ view.world_from_camera
            to_pixel = view.sdd * pose[:3, :3] @ np.linalg.inv(view.K)
            middle = pose[:3, 3] + to_pixel @ [(view.width - 1) / 2, (view.height - 1) / 2, 1]
            vectors.append([*pose[:3, 3], *middle, *to_pixel[:, 0], *to_pixel[:, 1]])
        self._projector = astra.create_projector(
            "cuda3d",
            astra.create_proj_geom("cone_vec", self._view.height, self._view.width, np.array(vectors)),
            astra.create_vol_geom(*size[[1, 0, 2]].tolist(), *np.outer(size * spacing, [-0.5, 0.5]).flat),
        )
        self._api = astra.projector3d
        self._images = self.mu.new_empty(self._view.height, len(views), self._view.width)

    def __call__(self, poses: Tensor) -> Tensor:
        self._api.direct_FP(self._projector, self.mu, out=self._images)
        return self._images.transpose(0, 1)

    def __str__(self) -> str:
        return f"ASTRA {version('astra-toolbox')}"

    def match(self, reference: Reference, error: float) -> float:
        return reference.error(self(self.poses))

    def backproject(self, images: Tensor) -> Tensor:
        """`images` are [row, view, column]."""
        volume: Tensor = self._api.direct_BP(self._projector, images, out=torch.empty_like(self.mu))
        return volume


class Flashdrr(Peer):
    """Its fused Triton renderer, between the nearest and the farthest depth of the volume in each view."""

    has_pose_gradient = False

    def __init__(self, ct: drrkit.Volume, views: Sequence[drrkit.Camera], device: str):
        from flashdrr.rendering import FusedVolumeRenderer

        super().__init__(ct, views, device)
        self._renderer = FusedVolumeRenderer(self.samples)
        rays = self._to_pixels() / self._view.sdd
        self._rays, self._lengths = rays, rays.norm(dim=-1)
        # Its kernel stretches an index by size / (size - 1), and takes a half off.
        shrink = torch.diag(torch.cat([1 - 1 / self._size, self._size.new_ones(1)]))
        shrink[:3, 3] = 0.5 * (1 - 1 / self._size)
        self._index_from_world = shrink @ self._placement.inverse()
        ends = [self.mu.new_tensor([-1, side]) for side in ct.grid.size]
        corners = torch.cartesian_prod(*ends, self.mu.new_ones(1))
        depths = (self.poses.inverse() @ self._placement @ corners.T)[:, 2]
        self._depths = depths.amin(1).clamp(min=0), depths.amax(1).clamp(max=self._view.sdd)

    def __call__(self, poses: Tensor) -> Tensor:
        self._renderer.ray_samples = self.samples
        volumes = self.mu.expand(len(poses), 1, -1, -1, -1)
        placement = self._index_from_world, self._size
        sums: Tensor = self._renderer(volumes, poses, *self._depths, *placement, self._rays, return_tau=True)
        # Its step is in centimetres, and is the range over the samples rather than over their gaps.
        return torch.mul(sums, self._lengths * (10 * self.samples / (self.samples - 1)))
