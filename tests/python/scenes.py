"""Volumes with closed-form images, and the simple shapes that several tests use."""

import numpy as np

import drrkit

CENTRE, SIGMA, PEAK = np.array([6.0, -3.0, 4.0]), 10.0, 0.02
SIZE = {"width": 24, "height": 20, "sdd": 1000.0}
# The faces of a box whose corners are listed with z changing fastest, and x slowest.
BOX_QUADS = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
BOX_TRIANGLES = [triangle for a, b, c, d in BOX_QUADS for triangle in ((a, b, c), (a, c, d))]


def bead():
    grid = drrkit.Grid.centred((110, 100, 104), (1, 1, 1))
    k, j, i = np.indices(grid.size[::-1])
    position = np.stack([i, j, k], -1) + grid.world_from_index[:3, 3]
    mu = PEAK * np.exp(-((position - CENTRE) ** 2).sum(-1) / (2 * SIGMA**2))
    return drrkit.Volume(mu, grid.world_from_index, "attenuation")


def camera(primary=20.0, secondary=-15.0):
    return drrkit.CArm(drrkit.Panel(24, 20, 3.0, 4.0, 1000.0), 700).camera(primary, secondary)


def body_of(phantom, **options):
    return drrkit.Body(phantom.ct, drrkit.Labels.from_map(phantom.labels, phantom.label_names), **options)


def obj_text(vertices, triangles):
    lines = [f"v {x} {y} {z}" for x, y, z in vertices] + [f"f {a} {b} {c}" for a, b, c in triangles + 1]
    return "\n".join(lines)


def directions(view):
    """[H, W, 3], each pixel's ray as a unit vector of the world."""
    row, column = np.indices((view.height, view.width))
    rays = np.stack([column, row, np.ones_like(row)], -1) @ np.linalg.inv(view.K).T
    rays = rays @ view.world_from_camera[:3, :3].T
    return rays / np.linalg.norm(rays, axis=-1, keepdims=True)


def bead_image(view):
    miss = np.linalg.norm(np.cross(directions(view), CENTRE - view.world_from_camera[:3, 3]), axis=-1)
    return PEAK * SIGMA * np.sqrt(2 * np.pi) * np.exp(-(miss**2) / (2 * SIGMA**2))


def error(values, reference):
    values, reference = (
        np.asarray(x.detach().cpu() if hasattr(x, "detach") else x) for x in (values, reference)
    )
    return np.linalg.norm(values.reshape(reference.shape) - reference) / np.linalg.norm(reference)
