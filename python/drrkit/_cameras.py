"""Cameras to and from other tools: "deepdrr", "diffdrr", "nanodrr", "plastimatch", "xreg", "deepfluoro",
"opencv", "matrix", "autoscoper" and "jointtrack", beside "drrkit". Each takes its parameters under that
tool's names."""

import json
from collections.abc import Mapping
from typing import Any

from . import _core
from ._core import Camera, Grid, Volume
from ._files import PathLike, grid_of, numbers, report


def import_camera(
    path: PathLike,
    volume: Volume | Grid | None = None,
    *,
    format: str | None = None,
    size: tuple[int, int] | None = None,
    sdd: float | None = None,
    pixel: float | tuple[float, float] | None = None,
    ras: bool = False,
    sod: float | None = None,
    primary: float | None = None,
    secondary: float | None = None,
    frame: int | None = None,
    undistorted: bool = False,
) -> tuple[Camera, list[str]]:
    """Reads a camera in any format, or from a DICOM X-ray's tags, with notes on what was read and guessed.

    Args:
        volume: the CT. It gives DiffDRR's origin, a matrix's sign and DICOM's isocentre.
        format: whose convention it is in, where the contents do not tell.
        size, sdd, pixel: (width, height) in pixels, and lengths in mm, where the file has none.
        ras: the world of a matrix, or of an OpenCV or Autoscoper camera, is RAS.
        sod, primary, secondary, frame: for DICOM, in mm and degrees, in place of its tags.
        undistorted: the images are straight, as `read_xray(camera=)` makes them, so distortion is left out.
    """
    pitch = numbers("pixel", pixel, 2)
    options = _core.CameraOptions(
        format, grid_of(volume), size, sdd, pitch, ras, sod, primary, secondary, frame, undistorted
    )
    camera, notes = _core.import_camera(path, options)
    return camera, report(path, notes)


def camera_from(
    format: str,
    parameters: Mapping[str, Any] | str,
    volume: Volume | Grid | None = None,
    *,
    size: tuple[int, int] | None = None,
    sdd: float | None = None,
    pixel: float | tuple[float, float] | None = None,
    ras: bool = False,
) -> Camera:
    """`import_camera` for a file's text, or for parameters as numbers, lists, arrays or tensors."""
    if not isinstance(parameters, str | Mapping):
        raise TypeError(f"parameters must be a dict or a file's text, but is a {type(parameters).__name__}")
    text = parameters if isinstance(parameters, str) else json.dumps(dict(parameters), default=_as_list)
    options = _core.CameraOptions(format, grid_of(volume), size, sdd, numbers("pixel", pixel, 2), ras)
    camera, notes = _core.parse_camera(text, options)
    report(f"a camera from {format}", notes)
    return camera


def camera_to(format: str, camera: Camera, volume: Volume | Grid | None = None) -> Any:
    """What `camera_from` takes: a dict, or text where the format is not JSON. DiffDRR needs the CT."""
    text = _core.format_camera(camera, format, grid_of(volume))
    return json.loads(text) if text.startswith("{") else text


def write_camera(
    path: PathLike, camera: Camera, format: str = "drrkit", volume: Volume | Grid | None = None
) -> None:
    """Writes a camera file, atomically. drrkit's own format reads back bit for bit."""
    _core.write_camera(path, camera, format, grid_of(volume))


def _as_list(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError(
            f"a camera's parameter must be text, numbers or an array, not a {type(value).__name__}"
        )
    return value.tolist()
