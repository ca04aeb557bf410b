"""A fast, differentiable X-ray renderer. Importing it loads neither torch nor CUDA; see `drrkit.torch`."""

from ._cameras import camera_from, camera_to, import_camera, write_camera
from ._core import (
    WATER_ATTENUATION,
    Camera,
    CArm,
    DeviceError,
    Error,
    FileError,
    Grid,
    InvalidArgument,
    Labels,
    Landmark,
    Panel,
    Phantom,
    Point3D,
    Pose,
    Structure,
    Vector3D,
    Volume,
    make_phantom,
    read_camera,
    read_landmarks,
    write_image,
    write_landmarks,
    write_volume,
)
from ._core import __version__ as __version__
from ._files import FileWarning, Xray, read_labels, read_volume, read_xray
from ._render import Projector, project, render
from ._core import Body, Detector, LiveBody, Material, Mesh, Physics, Scene, Spectrum, Tool, make_screw, make_sphere, make_wire, read_mesh, read_spectrum, tissue_fractions
from ._simulator import Radiographs, Simulator
from ._core import BatchSummary, Job, read_job
from ._batch import run_batch
from ._core import BodyFit, Registration, fit_landmarks, write_transform
from ._register import Registrar, register

__all__ = ["Registrar", "register", "BodyFit", "Registration", "fit_landmarks", "write_transform", "run_batch", "BatchSummary", "Job", "read_job", "Radiographs", "Simulator", "Body", "Detector", "LiveBody", "Material", "Mesh", "Physics", "Scene", "Spectrum", "Tool", "make_screw", "make_sphere", "make_wire", "read_mesh", "read_spectrum", "tissue_fractions", 
    "WATER_ATTENUATION",
    "CArm",
    "Camera",
    "DeviceError",
    "Error",
    "FileError",
    "FileWarning",
    "Grid",
    "InvalidArgument",
    "Labels",
    "Landmark",
    "Panel",
    "Phantom",
    "Point3D",
    "Pose",
    "Projector",
    "Structure",
    "Vector3D",
    "Volume",
    "Xray",
    "camera_from",
    "camera_to",
    "import_camera",
    "make_phantom",
    "project",
    "read_camera",
    "read_labels",
    "read_landmarks",
    "read_volume",
    "read_xray",
    "render",
    "write_camera",
    "write_image",
    "write_landmarks",
    "write_volume",
]
