"""The readers of files. A keyword is the program's flag: `allow_gaps` is --allow-gaps."""

import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._core import DisplacementField, Grid, Labels, Landmark, Mesh, Volume

PathLike = str | os.PathLike[str]


class FileWarning(UserWarning):
    """A warning that what was read rests on a guess, or differs from what is stored."""


@dataclass(frozen=True, eq=False)
class Xray:
    """One frame of an X-ray file, as `read_xray` gives it.

    Attributes:
        image: the line integral -ln(I / I0), as float32 [row, column]. Bone is high.
        frame_count: the number of frames in the file.
        notes: what the reader chose, changed or guessed.
    """

    image: NDArray[np.float32]
    frame_count: int
    notes: list[str]


def report(source: PathLike, notes: Sequence[tuple[bool, str]]) -> list[str]:
    """Raises the warnings among `notes` at the line that called the reader, and returns every text."""
    for is_warning, text in notes:
        if is_warning:
            warnings.warn(f"{_core.printable(source)}: {text}", FileWarning, stacklevel=3)
    return [text for _, text in notes]


def grid_of(volume: Volume | Grid | None) -> Grid | None:
    return volume.grid if isinstance(volume, Volume) else volume


def numbers(name: str, value: float | Iterable[float] | None, count: int) -> list[float] | None:
    """`count` numbers, for all of which one may stand."""
    if value is None:
        return None
    given = np.asarray(value, float).ravel()
    if given.size not in (1, count):
        raise _core.InvalidArgument(f"{name} must be 1 or {count} numbers, but is {value!r}")
    return [float(each) for each in np.broadcast_to(given, count)]


def read_volume(
    path: PathLike,
    *,
    series: str | int | None = None,
    allow_gaps: bool = False,
    allow_duplicates: bool = False,
    spacing: float | Iterable[float] | None = None,
    unit: Literal["hu", "attenuation", "density"] | None = None,
    rescale: tuple[float, float] | None = None,
    replace_nan: float | None = None,
    inspect: bool = False,
    remove_table: bool = False,
    smooth_slices: bool = False,
) -> Volume:
    """Reads a CT from NIfTI, NRRD, MetaImage, DICOM, a TIFF stack or NPY.

    Args:
        path: a file, or a folder of DICOM or TIFF slices. Any slice of a DICOM series stands for all.
        series: which DICOM series to read from a folder with several, by number or UID.
        allow_gaps: interpolate across missing DICOM slices.
        allow_duplicates: keep the earliest of the DICOM slices that share a position.
        spacing: mm along i, j and k, for a file that has none. A negative one reverses its axis.
        unit: what the values mean. Without it they are HU, and values that cannot be HU are refused.
        rescale: (slope, intercept), applied to every value.
        replace_nan: the value for voxels that are NaN or infinite.
        inspect: only warn of a missing spacing, and of values that cannot be HU.
        remove_table, smooth_slices: apply the functions of those names.

    Returns:
        The volume, where its file puts it in the world (LPS, mm). Its `notes` say what was chosen or changed,
        and a guess also raises a FileWarning.

    Example:
        >>> import drrkit
        >>> drrkit.write_volume("chest.nii.gz", drrkit.make_phantom(8).ct)
        >>> ct = drrkit.read_volume("chest.nii.gz")
        >>> ct.unit, ct.grid.spacing
        ('hu', Vector3D(8.0, 8.0, 8.0))
    """
    chosen = "" if series is None else str(series)
    size = numbers("spacing", spacing, 3)
    volume, notes = _core.read_volume(
        path,
        chosen,
        allow_gaps,
        allow_duplicates,
        size,
        unit,
        rescale,
        replace_nan,
        inspect,
        remove_table,
        smooth_slices,
    )
    vars(volume)["_notes"] = report(path, notes)
    return volume


def read_labels(
    path: PathLike, volume: Volume | Grid | None = None, *, names: PathLike | None = None
) -> Labels:
    """Reads a label map, a Slicer .seg.nrrd, a DICOM SEG or RTSTRUCT, or a folder of masks.

    Args:
        path: the file, or a folder with one mask for each structure, named after it.
        volume: the CT, onto whose grid the labels are put by physical position.
        names: a file of ids and names: CSV, a colour table of Slicer or ITK-SNAP, or JSON.
    """
    labels, notes = _core.read_labels(path, grid_of(volume), names)
    vars(labels)["_notes"] = report(path, notes)
    return labels


def read_field(path: PathLike) -> DisplacementField:
    """Reads a displacement field of ITK, ANTs or 3D Slicer from NIfTI, NRRD or MetaImage.

    The result's vectors are LPS, in mm. A file that does not say which frame its vectors are in is refused.
    """
    field, notes = _core.read_field(path)
    vars(field)["_notes"] = report(path, notes)
    return field


def read_landmarks(path: PathLike) -> list[Landmark]:
    """Reads landmarks from 3D Slicer's .mrk.json or .fcsv, or from a table.

    A table has a name and the columns x, y and z for LPS, or r, a and s for RAS. The result is LPS, in mm.
    """
    landmarks, notes = _core.read_landmarks(path)
    report(path, notes)
    return landmarks


def read_mesh(path: PathLike, *, unit: Literal["um", "mm", "cm", "m", "inch"] | None = None) -> Mesh:
    """Reads a closed mesh from STL, OBJ, PLY, OFF, VTK, VTP, 3MF or GLB. The result is LPS, in mm.

    Args:
        path: the file. It is taken as LPS, unless it says SPACE=RAS as 3D Slicer's may.
        unit: that of the file. Without it, it is mm, and a size that suggests otherwise gets a warning.
    """
    mesh, notes = _core.read_mesh(path, unit or "")
    report(path, notes)
    return mesh


def read_xray(
    path: PathLike,
    *,
    bone: Literal["bright", "dark"] | None = None,
    response: Literal["linear", "log"] | None = None,
    air: float | None = None,
    log_scale: float | None = None,
    frame: int | None = None,
    camera: PathLike | None = None,
) -> Xray:
    """Reads an X-ray as line integrals, from DICOM, NPY, TIFF, PNG, JPEG or another picture.

    Floats are taken as line integrals already, unless the keywords say otherwise.

    Args:
        bone: whether bone has high or low values in the file, whatever a viewer shows.
        response: whether the values follow the beam's intensity or its logarithm.
        air: the value of a pixel in the open beam.
        log_scale: the line integral for each step of logarithmic values.
        frame: which frame to read, counted from 0.
        camera: an OpenCV or MayaCam calibration file. If it has a distortion, the image is straightened.

    Returns:
        An Xray, whose `image` is -ln(I / I0) as float32 [row, column].
    """
    image, frame_count, notes = _core.read_xray(path, bone, response, air, log_scale, frame)
    if camera is not None:
        image = _core.straighten(image, camera)
    return Xray(image, frame_count, report(path, notes))
