"""Projections in torch graphs, on torch's current stream and with memory from its allocator."""

import sys

from . import _metrics
from ._batch import Pairs
from ._cameras import camera_tensors, carm_tensors, look_at, project_points, transform_points
from ._deformation import DeformationModel
from ._display import apply_display
from ._live import attenuation, backproject, project, project_rays
from ._metrics import mtre, reprojection_error
from ._pairs import TrainingPairs
from ._pose import (
    compose,
    invert,
    pose_from_6d,
    pose_from_euler,
    pose_from_quaternion,
    se3_exp,
    se3_log,
)
from ._projector import Projector
from ._ray_bundles import camera_rays, curved_rays, distorted_rays, parallel_rays, slot_scan_rays
from ._similarity import gradient_ncc_loss, local_ncc_loss, mutual_information_loss, ncc_loss
from ._simulator import Simulator

sys.modules[f"{__name__}._errors"] = _metrics  # where stored pickles look for its functions

__all__ = [
    "DeformationModel",
    "Pairs",
    "Projector",
    "Simulator",
    "TrainingPairs",
    "apply_display",
    "attenuation",
    "backproject",
    "camera_rays",
    "camera_tensors",
    "carm_tensors",
    "compose",
    "curved_rays",
    "distorted_rays",
    "gradient_ncc_loss",
    "invert",
    "local_ncc_loss",
    "look_at",
    "mtre",
    "mutual_information_loss",
    "ncc_loss",
    "parallel_rays",
    "pose_from_6d",
    "pose_from_euler",
    "pose_from_quaternion",
    "project",
    "project_points",
    "project_rays",
    "reprojection_error",
    "se3_exp",
    "se3_log",
    "slot_scan_rays",
    "transform_points",
]
