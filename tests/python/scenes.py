"""Volumes with closed-form images."""

import numpy as np

import drrkit

CENTRE, SIGMA, PEAK = np.array([6.0, -3.0, 4.0]), 10.0, 0.02
SIZE = {"width": 24, "height": 20, "sdd": 1000.0}


def bead():
    grid = drrkit.Grid.centred((110, 100, 104), (1, 1, 1))
    k, j, i = np.indices(grid.size[::-1])
    position = np.stack([i, j, k], -1) + grid.world_from_index[:3, 3]
    mu = PEAK * np.exp(-((position - CENTRE) ** 2).sum(-1) / (2 * SIGMA**2))
    return drrkit.Volume(mu, grid.world_from_index, "attenuation")


def camera(primary=20.0, secondary=-15.0):
    return drrkit.CArm(drrkit.Panel(24, 20, 3.0, 4.0, 1000.0), 700).camera(primary, secondary)


def bead_image(view):
    row, column = np.indices((view.height, view.width))
    pose = view.world_from_camera
    rays = np.stack([column, row, np.ones_like(row)], -1) @ np.linalg.inv(view.K).T @ pose[:3, :3].T
    rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
    miss = np.linalg.norm(np.cross(rays, CENTRE - pose[:3, 3]), axis=-1)
    return PEAK * SIGMA * np.sqrt(2 * np.pi) * np.exp(-(miss**2) / (2 * SIGMA**2))


def error(values, reference):
    values, reference = (
        np.asarray(x.detach().cpu() if hasattr(x, "detach") else x) for x in (values, reference)
    )
    return np.linalg.norm(values.reshape(reference.shape) - reference) / np.linalg.norm(reference)
