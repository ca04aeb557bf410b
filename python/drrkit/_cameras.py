"""Cameras to and from other tools: "deepdrr", "diffdrr", "nanodrr", "plastimatch", "xreg", "deepfluoro",
"opencv", "matrix", "autoscoper" and "jointtrack", beside "drrkit". Each takes its parameters under that
tool's names."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from . import _core
from ._core import Camera, Grid, Volume
from ._files import PathLike, grid_of, numbers, report


def camera_list(cameras: Camera | Sequence[Camera]) -> list[Camera]:
    return [cameras] if isinstance(cameras, Camera) else list(cameras)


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
    """Reads a camera from any supported tool's file, or from a DICOM X-ray's tags.

    Args:
        path: the file.
        volume: the CT. It gives DiffDRR's origin, a matrix's sign and DICOM's isocentre.
        format: whose convention it is in, where the contents do not tell. `camera_from` lists the names.
        size: (width, height) in pixels, where the file has none.
        sdd: the mm from the source to the detector, where the file has none. It replaces DICOM's tag.
        pixel: a pixel's side on the detector in mm, or its (width, height), on the same terms as `sdd`.
        ras: the world of a matrix, or of an OpenCV or Autoscoper camera, is RAS and not LPS.
        sod: for DICOM, the mm from the source to the isocentre, in place of its tag.
        primary, secondary: for DICOM, the positioner angles in degrees, in place of its tags.
        frame: for DICOM, which frame's camera to read, counted from 0.
        undistorted: the images are straight, as `read_xray(camera=)` makes them, so distortion is left out.

    Returns:
        The camera in the world (LPS, mm), and notes on what was read and guessed.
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
    """Makes a camera in the world (LPS, mm) from another tool's parameters.

    Args:
        format: "drrkit", "deepdrr", "diffdrr", "nanodrr", "plastimatch", "xreg", "deepfluoro", "opencv",
            "matrix", "autoscoper" or "jointtrack".
        parameters: a file's text, or a dict of numbers, lists, arrays or tensors under that tool's names.
        volume: the CT. It gives DiffDRR's origin and a matrix's sign.
        size: (width, height) in pixels, where the parameters have none.
        sdd: the mm from the source to the detector, where they have none.
        pixel: a pixel's side on the detector in mm, or its (width, height), where they have none.
        ras: the world of a matrix, or of an OpenCV or Autoscoper camera, is RAS and not LPS.
    """
    if not isinstance(parameters, str | Mapping):
        raise TypeError(f"parameters must be a dict or a file's text, but is a {type(parameters).__name__}")
    text = parameters if isinstance(parameters, str) else json.dumps(dict(parameters), default=_as_list)
    options = _core.CameraOptions(format, grid_of(volume), size, sdd, numbers("pixel", pixel, 2), ras)
    camera, notes = _core.parse_camera(text, options)
    report(f"a camera from {format}", notes)
    return camera


def camera_to(format: str, camera: Camera, volume: Volume | Grid | None = None) -> Any:
    """Gives a camera's parameters in another tool's convention, as `camera_from` takes them.

    Args:
        format: one of those that `camera_from` lists.
        camera: it is refused if the format cannot hold it, as plastimatch cannot hold a mirrored one.
        volume: the CT, which "diffdrr" needs for its origin.

    Returns:
        A dict, or text for "matrix", "autoscoper" and "jointtrack".
    """
    text = _core.format_camera(camera, format, grid_of(volume))
    return json.loads(text) if text.startswith("{") else text


def write_camera(
    path: PathLike, camera: Camera, format: str = "drrkit", volume: Volume | Grid | None = None
) -> None:
    """Writes a camera file, atomically. drrkit's own JSON reads back bit for bit.

    Args:
        format: one of those that `camera_from` lists.
        volume: the CT, which "diffdrr" needs for its origin.
    """
    _core.write_camera(path, camera, format, grid_of(volume))


def _as_list(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError(
            f"a camera's parameter must be text, numbers or an array, not a {type(value).__name__}"
        )
    return value.tolist()
