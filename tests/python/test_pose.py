"""The differentiable pose helpers, against SciPy and the matrix exponential."""

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from drrkit.torch import (
    compose,
    invert,
    pose_from_6d,
    pose_from_euler,
    pose_from_quaternion,
    se3_exp,
    se3_log,
)


def twists(angle):
    values = torch.randn(20, 6, generator=torch.Generator().manual_seed(1), dtype=torch.float64)
    return torch.cat([50 * values[:, :3], angle * torch.nn.functional.normalize(values[:, 3:], dim=1)], 1)


@pytest.mark.parametrize("angle", [0, 1e-9, 0.0099, 0.011, 0.31, 0.32, 2, 3.1415])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float64, 1e-10), (torch.float32, 1e-4)])
def test_exp_is_the_matrix_exponential_and_log_undoes_it(angle, dtype, tolerance):
    twist = twists(angle)
    x, y, z, a, b, c = twist.T
    o = torch.zeros_like(x)
    generator = torch.stack([o, -c, b, x, c, o, -a, y, -b, a, o, z, o, o, o, o], 1).reshape(-1, 4, 4)
    pose = se3_exp(twist.to(dtype))
    torch.testing.assert_close(pose.double(), torch.linalg.matrix_exp(generator), rtol=0, atol=tolerance)
    torch.testing.assert_close(se3_log(pose).double(), twist, rtol=0, atol=tolerance)
    torch.testing.assert_close(
        compose(pose, invert(pose)), torch.eye(4, dtype=dtype).expand(20, 4, 4), rtol=0, atol=tolerance
    )


def test_each_form_agrees_with_scipy_and_turns_about_its_centre():
    rotations = Rotation.random(10, random_state=2)
    centre, translation = np.array([10.0, -20, 1500]), torch.tensor([1.0, 2, 3], dtype=torch.float64)
    forms = [
        *(
            pose_from_euler(torch.tensor(rotations.as_euler(order, degrees=True)), translation, centre, order)
            for order in ("xyz", "ZXY", "zxz")
        ),
        pose_from_quaternion(-3 * torch.tensor(np.roll(rotations.as_quat(), 1, 1)), translation, centre),
        pose_from_6d(2 * torch.tensor(rotations.as_matrix()).mT[:, :2].flatten(1), translation, centre),
    ]
    for pose in forms:
        np.testing.assert_allclose(pose[:, :3, :3], rotations.as_matrix(), atol=1e-12)
        np.testing.assert_allclose(pose.numpy() @ [*centre, 1], [[11, -18, 1503, 1]] * 10, atol=1e-9)


@pytest.mark.parametrize(
    ("form", "no_rotation"),
    [
        (se3_exp, [1, 2, 3, 0, 0, 0]),
        (lambda twist: se3_log(se3_exp(twist)), [1, 2, 3, 0, 0, 0]),
        (pose_from_euler, [0, 0, 0]),
        (pose_from_quaternion, [1, 0, 0, 0]),
        (pose_from_6d, [1, 0, 0, 0, 1, 0]),
    ],
)
def test_gradients_are_right_at_zero_rotation(form, no_rotation):
    assert torch.autograd.gradcheck(form, torch.tensor(no_rotation, dtype=torch.float64, requires_grad=True))


def test_a_wrong_shape_is_named():
    with pytest.raises(ValueError, match=r"twist must be \[..., 6\], but is \[2, 3\]"):
        se3_exp(torch.zeros(2, 3))
