"""A job as a dict."""

import json
import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ._core import Camera, Grid, InvalidArgument, Labels, Pose, Volume

PoseFunction = Callable[[Camera, Grid, int], Camera]


def _with_seed(function: Callable[[np.random.Generator, Grid], Any]) -> PoseFunction:
    def draw(drawn: Camera, grid: Grid, seed: int) -> Camera:
        result = function(np.random.default_rng(seed), grid)
        if isinstance(result, Camera):
            return result
        if not isinstance(result, Pose) and np.shape(result) not in ((4, 4), (1, 4, 4)):
            raise InvalidArgument("the function of poses must return a Camera, a Pose or a 4x4 matrix")
        return drawn.with_pose(result if isinstance(result, Pose) else Pose(np.reshape(result, (4, 4))))

    return draw


def flattened(description: Mapping[str, Any]) -> tuple[Any, ...]:
    """Its JSON; the volumes and labels that this names; its function of poses; and a copy of it."""
    volumes: dict[str, Volume] = {}
    labels: dict[str, Labels] = {}

    def copied(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: copied(each) for key, each in value.items()}
        return [copied(each) for each in value] if isinstance(value, list | tuple) else value

    def as_plain(value: Any) -> Any:
        if isinstance(value, Volume):
            volumes[f"<volume {len(volumes)}>"] = value
            return next(reversed(volumes))
        if isinstance(value, Labels):
            labels[f"<labels {len(labels)}>"] = value
            return next(reversed(labels))
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if hasattr(value, "tolist"):
            return value.tolist()
        raise InvalidArgument(f"a job cannot hold a {type(value).__name__} there")

    copy = copied(description)
    plain, poses = dict(copy), None
    if callable(function := plain.get("poses")):
        poses = _with_seed(function)
        plain["poses"] = f"<function {getattr(function, '__qualname__', type(function).__name__)}>"
    return json.dumps(plain, default=as_plain), volumes, labels, poses, copy
