"""Projections in torch graphs, on torch's current stream and with memory from its allocator."""

from ._pose import (
    compose,
    invert,
    pose_from_6d,
    pose_from_euler,
    pose_from_quaternion,
    se3_exp,
    se3_log,
)
from ._projector import Projector, attenuation, camera_tensors, project
from ._simulator import Simulator


from ._pairs import Pairs, TrainingPairs
from ._errors import mtre, reprojection_error
from ._similarity import gradient_ncc_loss, local_ncc_loss, mutual_information_loss, ncc_loss

__all__ = ["gradient_ncc_loss", "local_ncc_loss", "mutual_information_loss", "ncc_loss", "mtre", "reprojection_error", "Pairs", "TrainingPairs", 
    "Projector",
    "Simulator",
    "attenuation",
    "camera_tensors",
    "compose",
    "invert",
    "pose_from_6d",
    "pose_from_euler",
    "pose_from_quaternion",
    "project",
    "se3_exp",
    "se3_log",
]
