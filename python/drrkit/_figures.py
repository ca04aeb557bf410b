"""What the calls that draw share. Matplotlib is an extra, and is imported only here."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

Destination = str | os.PathLike[str] | None


def pyplot() -> Any:
    try:
        import matplotlib.pyplot
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError("drawing needs Matplotlib: pip install matplotlib") from error
    return matplotlib.pyplot


def on_host(values: Any) -> NDArray[Any]:
    """From NumPy, CuPy or torch, on any device."""
    if hasattr(values, "detach"):
        return np.asarray(values.detach().cpu().float())
    return np.asarray(values.get() if hasattr(values, "__cuda_array_interface__") else values)


def as_text(name: str) -> str:
    """Matplotlib would take what lies between two dollar signs for a formula."""
    return name.replace("$", r"\$")


def finish(figure: Any, path: Destination) -> None:
    """Shows the figure, or else saves it."""
    if path is None:
        pyplot().show()
        return
    try:
        figure.savefig(path)
    finally:
        pyplot().close(figure)
