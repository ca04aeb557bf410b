"""Images with their masks and landmarks, for a notebook."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._core import InvalidArgument
from ._figures import Destination, as_text, finish, on_host, pyplot
from ._files import Xray
from ._simulator import Radiographs

_INCHES = 2.6
_MOST_NAMES = 20


def _as_batch(name: str, values: Any, shapes: str, count: int | None, rank: int) -> NDArray[Any]:
    """With a leading axis of `count` images, which a single one's array may lack."""
    array = on_host(values)
    batch = array.reshape((1,) * max(0, rank - array.ndim) + array.shape)
    if batch.ndim != rank or count not in (None, len(batch)):
        raise InvalidArgument(f"{name} must be {shapes}, but are {list(array.shape)}")
    return batch


def _images_of(values: Any) -> NDArray[Any]:
    array = on_host(values)
    planes = array[:, 0] if array.ndim == 4 and array.shape[1] == 1 else array
    if array.ndim < 2 or array.size == 0:
        raise InvalidArgument(f"there is no image in an array of {list(array.shape)}")
    return _as_batch("the images", planes, "[H, W], [B, H, W] or [B, 1, H, W]", None, 3)


def _draw(axes: Any, image: NDArray[Any], masks: NDArray[Any], landmarks: NDArray[Any]) -> None:
    finite = image[np.isfinite(image)]
    black, white = np.percentile(finite, (0.2, 99.8)) if finite.size else (0, 1)
    axes.imshow(image, cmap="gray", vmin=black, vmax=white)
    axes.autoscale(False)
    for number, mask in enumerate(masks):
        if (mask > 0.5).any():
            # With a border, so that a mask which fills the image still has an outline.
            rows, columns = (np.arange(-1, side + 1) for side in mask.shape)
            axes.contour(columns, rows, np.pad(mask > 0.5, 1), [0.5], colors=f"C{number % 10}", linewidths=1)
    axes.scatter(*landmarks.T, marker="+", color="yellow", linewidths=1)


def show(
    images: Any,
    masks: Any = None,
    landmarks: Any = None,
    *,
    names: Sequence[str] = (),
    titles: Sequence[str] = (),
    most: int = 16,
    path: Destination = None,
) -> None:
    """Shows an image or a batch, with the outlines of its masks and a cross at each landmark.

    Each image's greys span its own values, and high values are white. It needs Matplotlib.

    Args:
        images: an Xray, Radiographs, a batch of TrainingPairs, or an array of NumPy, CuPy or torch that is
            [H, W], [B, H, W] or [B, 1, H, W].
        masks: [T, H, W] or [B, T, H, W], inside where they are over 0.5. By default they are the batch's own.
        landmarks: [L, 2] or [B, L, 2], as column and row. By default they are the batch's own.
        names: of the masks, for a legend.
        titles: of the images.
        most: a larger batch shows only its first images.
        path: a picture file to write, in place of showing it.

    Example:
        >>> import drrkit
        >>> arm = drrkit.CArm(drrkit.Panel(32, 32, 16.0))
        >>> images = drrkit.render(drrkit.make_phantom(8).ct, [arm.view("ap"), arm.view("lateral")], "cpu")
        >>> drrkit.show(images, titles=["AP", "lateral"], path="views.png")
    """
    if isinstance(images, Radiographs):
        masks = images.masks if masks is None else masks
        landmarks = images.landmarks if landmarks is None else landmarks
        images = images.images
    planes = _images_of(images.image if isinstance(images, Xray) else images)
    count, height, width = planes.shape
    masks = np.zeros((count, 0, height, width)) if masks is None else masks
    masks = _as_batch("the masks", masks, f"[{count}, T, {height}, {width}]", count, 4)
    landmarks = np.zeros((count, 0, 2)) if landmarks is None else landmarks
    landmarks = _as_batch("the landmarks", landmarks, f"[{count}, L, 2]", count, 3)
    for what, found, expected in (
        ("a mask's size", masks.shape[2:], (height, width)),
        ("a landmark's size", landmarks.shape[2], 2),
        ("the number of names", len(names) or masks.shape[1], masks.shape[1]),
        ("the number of titles", len(titles) or count, count),
    ):
        if found != expected:
            raise InvalidArgument(f"{what} must be {expected}, but is {found}")
    if most < 1:
        raise InvalidArgument(f"most must be at least 1, but is {most}")

    shown = min(count, most)
    columns = max(min(shown, 4), math.ceil(math.sqrt(shown)))
    rows = math.ceil(shown / columns)
    inches = _INCHES * (2 if shown == 1 else 1)
    size = (
        inches * columns,
        inches * rows * min(2, max(0.3, height / width)) + 0.3 * (bool(names) + bool(titles)),
    )
    figure, grid = pyplot().subplots(rows, columns, figsize=size, squeeze=False, layout="constrained")
    for number, axes in enumerate(grid.flat):
        axes.set_axis_off()
        if number < shown:
            _draw(axes, planes[number], masks[number], landmarks[number])
            axes.set_title(as_text(titles[number]) if titles else "", fontsize="medium")
    if names:
        labels = [as_text(name) for name in names[:_MOST_NAMES]]
        lines = [pyplot().Line2D([], [], color=f"C{number % 10}") for number in range(len(labels))]
        figure.legend(lines, labels, loc="outside lower center", ncols=min(len(labels), 5), frameon=False)
    finish(figure, path)
