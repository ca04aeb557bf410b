"""Displacement fields, and deformed volumes integrated densely in float64 by torch."""

import numpy as np
import torch
from scenes import directions
from torch.nn.functional import grid_sample

import drrkit


def nodes_of(grid):
    """[k, j, i, 3] in the world."""
    index = np.stack(np.indices(grid.size[::-1])[::-1], -1)
    return index @ grid.world_from_index[:3, :3].T + grid.world_from_index[:3, 3]


def field_of(function, grid):
    return drrkit.DisplacementField(np.moveaxis(function(nodes_of(grid)), -1, 0), grid.world_from_index)


def covering(volume, spacing, margin=30):
    extent = np.multiply(volume.grid.size, volume.grid.spacing) + 2 * margin
    return drrkit.Grid.centred([int(n) for n in np.ceil(extent / spacing)], (spacing,) * 3, volume.centre)


def waves(grid, mm, wavelength=200):
    """No component is over `mm`."""
    mixing = np.array([[0.3, 0.8, 0.5], [0.7, -0.4, 0.6], [-0.6, 0.7, 0.4]])
    return field_of(lambda x: mm * np.sin(2 * np.pi * x @ mixing.T / wavelength + (1, 2, 3)), grid)


def rigid(motion, grid):
    back = np.linalg.inv(motion.matrix)
    return field_of(lambda x: x @ back[:3, :3].T + back[:3, 3] - x, grid)


def _sample(values, world_from_index, points, padding):
    to_index = points.new_tensor(np.linalg.inv(world_from_index))
    places = (2 * (points @ to_index[:3, :3].T + to_index[:3, 3]) + 1) / points.new_tensor(
        values.shape[:0:-1]
    ) - 1
    sampled = grid_sample(values[None], places[None, None], padding_mode=padding, align_corners=False)
    return sampled[0, :, 0].movedim(0, -1), places.abs().amax(-1, keepdim=True) <= 1


def displacement_at(field, points):
    """[A, B, 3]"""
    u, is_inside = _sample(points.new_tensor(field.displacement), field.world_from_field, points, "border")
    return u * is_inside


def dense_image(volume, field, camera, step=0.2, device="cpu"):
    as_tensor = lambda x: torch.tensor(np.asarray(x), dtype=torch.float64, device=device)  # noqa: E731
    mu = as_tensor(drrkit._core.attenuation(volume))[None]
    pose = camera.world_from_camera
    rays, source = as_tensor(directions(camera)), as_tensor(pose[:3, 3])
    middle = np.linalg.norm(np.subtract(volume.centre, pose[:3, 3]))
    reach = np.linalg.norm(np.multiply(volume.grid.size, volume.grid.spacing)) / 2 + 40
    distances = as_tensor(np.arange(middle - reach, middle + reach, step))
    lines = []
    for line in rays:
        points = source + line[:, None] * distances[:, None]
        values, _ = _sample(mu, volume.world_from_index, points + displacement_at(field, points), "zeros")
        lines.append(step * values.sum((1, 2)))
    return torch.stack(lines).cpu().numpy()
