"""Volumes, sources and detectors in 3D, for finding a misplaced camera."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._cameras import camera_list
from ._core import Body, Camera, InvalidArgument, Volume
from ._figures import Destination, finish, pyplot

_MOST_PROBES = 40_000
_MOST_NUMBERS = 12


def _in_world(volume: Volume, indices: NDArray[Any]) -> NDArray[np.float64]:
    """From [..., 3] of (i, j, k)."""
    return np.asarray(indices @ volume.world_from_index[:3, :3].T + volume.world_from_index[:3, 3])


def _draw_volume(axes: Any, volume: Volume) -> None:
    corners = np.array(list(itertools.product(*((-0.5, side - 0.5) for side in volume.grid.size))))
    for first, second in itertools.combinations(corners, 2):
        if (first != second).sum() == 1:
            axes.plot(*_in_world(volume, np.array([first, second])).T, color="grey", linewidth=0.7)
    step = max(1, round((volume.voxels.size / _MOST_PROBES) ** (1 / 3)))
    values = volume.voxels[::step, ::step, ::step]
    densest = np.argwhere(values > np.percentile(values, 96))[:, ::-1] * step
    axes.scatter(*_in_world(volume, densest).T, s=3, color="black", alpha=0.4, linewidths=0)


def _draw_camera(axes: Any, camera: Camera, colour: str, label: str) -> None:
    right, bottom = camera.width - 0.5, camera.height - 0.5
    pixels = (-0.5, -0.5), (right, -0.5), (right, bottom), (-0.5, bottom), (-0.5, -0.5)
    rim, source = np.array([list(camera.back_project(*pixel)) for pixel in pixels]), list(camera.source)
    axes.plot(*rim.T, color=colour, linewidth=1)
    axes.plot(*rim[:2].T, color=colour, linewidth=2.5)
    axes.plot(*rim[:1].T, marker="s", color=colour)
    for corner in rim[:4]:
        axes.plot(*np.array([source, corner]).T, color=colour, linewidth=0.5, alpha=0.5)
    axes.plot(*source, marker="o", color=colour)
    axes.text(*source, f"  {label}", color=colour)


def show_geometry(
    volumes: Volume | Body | Sequence[Volume | Body],
    cameras: Camera | Sequence[Camera],
    *,
    path: Destination = None,
) -> None:
    """Draws volumes and cameras in the world, in mm and LPS. It needs Matplotlib.

    A volume is a box around its densest voxels. A camera's source is a dot. Its detector has a thick line
    along the image's top row, and a square at the first pixel. A camera that sees no volume is red.

    Args:
        volumes: a Volume or a Body, or a list of them.
        cameras: one, or a list.
        path: a picture file to write, in place of showing it.

    Example:
        >>> import drrkit
        >>> ct, arm = drrkit.make_phantom(8).ct, drrkit.CArm()
        >>> drrkit.show_geometry(ct, [arm.view("ap"), arm.view("lateral")], path="geometry.png")
    """
    given = [volumes] if isinstance(volumes, Volume | Body) else list(volumes)
    solids = [each.volume if isinstance(each, Body) else each for each in given]
    views = camera_list(cameras)
    if not all(isinstance(each, Volume) for each in solids) or not all(isinstance(v, Camera) for v in views):
        raise TypeError("show_geometry takes a Volume or a Body, and then a Camera; or a list of each")
    if not solids:
        raise InvalidArgument("there is no volume to draw")
    figure = pyplot().figure(figsize=(7, 6), layout="constrained")
    axes = figure.add_subplot(projection="3d")
    for volume in solids:
        _draw_volume(axes, volume)
    misses = [not any(view.sees(volume.grid) for volume in solids) for view in views]
    for number, (view, is_miss) in enumerate(zip(views, misses, strict=True)):
        label = str(number) if is_miss or len(views) <= _MOST_NUMBERS else ""
        _draw_camera(axes, view, "red" if is_miss else "C0", label)
    if any(misses):
        axes.set_title(f"{sum(misses)} of {len(views)} cameras miss the volume", color="red")
    axes.set(xlabel="x: to the left (mm)", ylabel="y: to the back (mm)", zlabel="z: to the head (mm)")
    axes.set_aspect("equal", adjustable="datalim")
    axes.set_box_aspect(None, zoom=0.9)
    finish(figure, path)
