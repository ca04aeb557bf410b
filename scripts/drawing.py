"""What the scripts that make the docs' pictures share: their arguments, and a grid of titled images."""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

import drrkit

Plane = NDArray[Any]


@dataclass
class Tile:
    title: str
    image: Plane
    limits: tuple[float, float] | None = None
    """The values at the ends of the colour map. By default they leave out 0.2% of the pixels at each end."""
    outlines: Sequence[Plane] = ()
    """Masks, each in a colour of its own."""
    first_colour: int = 0
    corners: Sequence[str] = ()
    """Words for the lower left and the lower right corner."""
    colour_map: str = "gray"
    aspect: float = 1
    """A pixel's height over its width."""

    def draw(self, axes: Axes) -> None:
        low, high = self.limits or np.quantile(self.image, [0.002, 0.998])
        axes.imshow(self.image, self.colour_map, vmin=low, vmax=high, aspect=self.aspect)
        for number, mask in enumerate(self.outlines, self.first_colour):
            axes.contour(mask, [0.5], colors=f"C{number}", linewidths=1)
        box = {"facecolor": "black", "edgecolor": "none", "pad": 2}
        for word, x, side in zip(self.corners, (0.02, 0.98), ("left", "right"), strict=False):
            axes.text(x, 0.02, word, color="#ffd54a", ha=side, transform=axes.transAxes, bbox=box)
        axes.set_title(self.title, fontsize=10)
        axes.set_axis_off()


def save(
    path: Path, tiles: Sequence[Tile], tile_inches: tuple[float, float], rows: int = 1, dpi: int = 100
) -> None:
    """Writes a JPEG of the tiles, row by row. `tile_inches` is a tile's width and height, with its title."""
    columns = len(tiles) // rows
    figure = Figure((tile_inches[0] * columns, tile_inches[1] * rows), layout="constrained")
    for axes, tile in zip(figure.subplots(rows, columns, squeeze=False).flat, tiles, strict=True):
        tile.draw(axes)
    figure.savefig(path, dpi=dpi, pil_kwargs={"quality": 85})


def along_lps(voxels: Plane, volume: drrkit.Volume) -> Plane:
    """Flips an array [k, j, i] on an axial volume's grid, so that its indices rise along z, y and x."""
    return np.flip(voxels, tuple(2 - axis for axis in range(3) if volume.world_from_index[axis, axis] < 0))


def parse_arguments(description: str | None, with_labels: bool = True) -> argparse.Namespace:
    """The paths `ct` and `out`, and `with_labels` also `labels` and `names`. It makes the folder `out`."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("ct", type=Path, help="a chest CT; the docs show LIDC-IDRI-0001")
    if with_labels:
        parser.add_argument("labels", type=Path, help="TotalSegmentator's label map of it")
        parser.add_argument("names", type=Path, help="the table of those labels' names")
    images = Path(__file__).resolve().parents[1] / "docs/images"
    parser.add_argument("--out", type=Path, default=images, help="a folder (default: docs/images)")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    return arguments
