"""Differentiable rigid motions, as [..., 4, 4] matrices.

Nothing here multiplies matrices with `@`: autocast would round 1017.3 mm to 1016, and TF32 to 1017.5.
Half-precision inputs become float32. A `centre` is the point that the rotation leaves in place.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

from .._core import InvalidArgument, Point3D
from ._tensors import tensor_of

Triple = Tensor | Point3D | Iterable[float | Tensor]


def _checked(name: str, tensor: Tensor, *shape: int) -> Tensor:
    if tuple(tensor.shape[-len(shape) :]) != shape:
        raise InvalidArgument(
            f"{name} must be [..., {', '.join(map(str, shape))}], but is {list(tensor.shape)}"
        )
    return tensor if tensor.dtype == torch.float64 else tensor.float()


def _triple(name: str, value: Triple, like: Tensor) -> Tensor:
    return _checked(name, value if isinstance(value, Tensor) else tensor_of(list(value), like), 3)


def _product(a: Tensor, b: Tensor) -> Tensor:
    return (a.unsqueeze(-1) * b.unsqueeze(-3)).sum(-2)


def _turn(rotation: Tensor, vector: Tensor) -> Tensor:
    return (rotation * vector.unsqueeze(-2)).sum(-1)


def _cross(a: Tensor, b: Tensor) -> Tensor:
    return a.roll(-1, -1) * b.roll(1, -1) - a.roll(1, -1) * b.roll(-1, -1)


def _pose(rotation: Tensor, translation: Triple | None, centre: Triple | None) -> Tensor:
    shift = torch.zeros_like(rotation[..., 0])
    if translation is not None:
        shift = shift + _triple("translation", translation, rotation)
    if centre is not None:
        point = _triple("centre", centre, rotation)
        shift = shift + point - _turn(rotation, point)
    top = torch.cat([rotation.expand(*shift.shape, 3), shift.unsqueeze(-1)], -1)
    last_row = torch.eye(4, dtype=top.dtype, device=top.device)[3:]
    return torch.cat([top, last_row.expand(*top.shape[:-2], 1, 4)], -2)


def _rotation_of_quaternion(w: Tensor, v: Tensor) -> Tensor:
    """For a unit quaternion, with w as [..., 1]."""
    identity = torch.eye(3, dtype=v.dtype, device=v.device)
    cross_matrix = _cross(identity, v.unsqueeze(-2))
    diagonal = (w * w - (v * v).sum(-1, keepdim=True)).unsqueeze(-1)
    return diagonal * identity + 2 * (v.unsqueeze(-1) * v.unsqueeze(-2) + w.unsqueeze(-1) * cross_matrix)


def _small_angles(square: Tensor) -> tuple[Tensor, Tensor]:
    """Where a series must serve, and the angle elsewhere. The root never sees zero, where it has no slope."""
    small = square < (1e-4 if square.dtype == torch.float64 else 1e-1)
    return small, torch.where(small, 1.0, square).sqrt()


def compose(a: Tensor, b: Tensor) -> Tensor:
    """The motion `b` followed by `a`: `a @ b` for poses [..., 4, 4], in full precision under autocast."""
    return _product(_checked("a", a, 4, 4), _checked("b", b, 4, 4))


def invert(pose: Tensor) -> Tensor:
    """The inverses [..., 4, 4] of rigid motions [..., 4, 4]."""
    pose = _checked("pose", pose, 4, 4)
    back = pose[..., :3, :3].transpose(-1, -2)
    return _pose(back, -_turn(back, pose[..., :3, 3]), None)


def se3_exp(twist: Tensor, centre: Triple | None = None) -> Tensor:
    """Makes rigid motions [..., 4, 4] from twists, as `Pose.exp` does. Its gradient is finite at zero.

    Args:
        twist: [..., 6], with three components of translation in mm, and then three of rotation in radians.
        centre: [..., 3], the point in mm that the rotation leaves in place. By default it is the origin.
    """
    twist = _checked("twist", twist, 6)
    v, omega = twist[..., :3], twist[..., 3:]
    t2 = (omega * omega).sum(-1, keepdim=True)
    small, t = _small_angles(t2)
    cosine = torch.where(small, 1 - t2 / 8 * (1 - t2 / 48 * (1 - t2 / 120)), torch.cos(t / 2))
    sine = torch.where(small, (1 - t2 / 24 * (1 - t2 / 80 * (1 - t2 / 168))) / 2, torch.sin(t / 2) / t)
    third = torch.where(small, (1 - t2 / 20 * (1 - t2 / 42)) / 6, (t - torch.sin(t)) / t**3)
    across = _cross(omega, v)
    translation = v + 2 * sine * sine * across + third * _cross(omega, across)
    return _pose(_rotation_of_quaternion(cosine, sine * omega), translation, centre)


def se3_log(pose: Tensor) -> Tensor:
    """The twists that `se3_exp` takes to the rigid motions [..., 4, 4].

    Returns:
        [..., 6], with three components of translation in mm, and then three of rotation in radians. The angle
        is at most pi.
    """
    pose = _checked("pose", pose, 4, 4)
    r, shift = pose[..., :3, :3], pose[..., :3, 3]
    # This matrix is 4 q q^T for the quaternion q, and its row with the largest diagonal is well conditioned.
    trace = r.diagonal(dim1=-2, dim2=-1).sum(-1, keepdim=True)
    axial = (r - r.transpose(-1, -2)).flatten(-2)
    axial = torch.stack([axial[..., 7], axial[..., 2], axial[..., 3]], -1)
    block = r + r.transpose(-1, -2) + (1 - trace).unsqueeze(-1) * torch.eye(3, dtype=r.dtype, device=r.device)
    rows = torch.cat(
        [torch.cat([1 + trace, axial], -1).unsqueeze(-2), torch.cat([axial.unsqueeze(-1), block], -1)], -2
    )
    best = rows.diagonal(dim1=-2, dim2=-1).argmax(-1)[..., None, None]
    q = rows.gather(-2, best.expand(*best.shape[:-1], 4)).squeeze(-2)
    q = torch.where(q[..., :1] < 0, -q, q) / q.norm(dim=-1, keepdim=True)

    w, v = q[..., :1], q[..., 1:]
    s2 = (v * v).sum(-1, keepdim=True)
    small = s2 < 1e-4
    s = torch.where(small, 1.0, s2).sqrt()
    omega = 2 * v * torch.where(small, 1 + s2 / 6 + 3 * s2 * s2 / 40, torch.atan2(s, w) / s)
    t2 = (omega * omega).sum(-1, keepdim=True)
    small, t = _small_angles(t2)
    third = torch.where(small, (1 + t2 / 60 * (1 + t2 / 42)) / 12, (1 - t / 2 / torch.tan(t / 2)) / t**2)
    across = _cross(omega, shift)
    return torch.cat([shift - across / 2 + third * _cross(omega, across), omega], -1)


def pose_from_euler(
    degrees: Tensor, translation: Triple | None = None, centre: Triple | None = None, order: str = "xyz"
) -> Tensor:
    """Makes rigid motions [..., 4, 4] from Euler angles.

    Args:
        degrees: [..., 3], about the axes in `order`.
        translation: [..., 3], in mm, which follows the rotation.
        centre: [..., 3], the point in mm that the rotation leaves in place. By default it is the origin.
        order: three axes. As in SciPy, "xyz" turns about fixed axes and "XYZ" about moving ones.
    """
    if len(order) != 3 or not (set(order) <= set("xyz") or set(order) <= set("XYZ")):
        raise InvalidArgument(f"order is {order!r}; it must be three of x, y and z, all in one case")
    half = torch.deg2rad(_checked("degrees", degrees, 3)) / 2
    rotation = axes = torch.eye(3, dtype=half.dtype, device=half.device)
    for index, name in enumerate(order):
        angle = half[..., index : index + 1]
        turn = _rotation_of_quaternion(angle.cos(), angle.sin() * axes["xyz".index(name.lower())])
        rotation = _product(turn, rotation) if name.islower() else _product(rotation, turn)
    return _pose(rotation, translation, centre)


def pose_from_quaternion(
    wxyz: Tensor, translation: Triple | None = None, centre: Triple | None = None
) -> Tensor:
    """Makes rigid motions [..., 4, 4] from quaternions.

    Args:
        wxyz: [..., 4], scalar first and of any length but zero.
        translation: [..., 3], in mm, which follows the rotation.
        centre: [..., 3], the point in mm that the rotation leaves in place. By default it is the origin.
    """
    q = _checked("wxyz", wxyz, 4)
    q = q / q.norm(dim=-1, keepdim=True)
    return _pose(_rotation_of_quaternion(q[..., :1], q[..., 1:]), translation, centre)


def pose_from_6d(columns: Tensor, translation: Triple | None = None, centre: Triple | None = None) -> Tensor:
    """Makes rigid motions [..., 4, 4] from the continuous 6D form of a rotation.

    Args:
        columns: [..., 6], a rotation matrix's first two columns, which are made orthonormal. The identity is
            (1, 0, 0, 0, 1, 0).
        translation: [..., 3], in mm, which follows the rotation.
        centre: [..., 3], the point in mm that the rotation leaves in place. By default it is the origin.
    """
    columns = _checked("columns", columns, 6)
    x = columns[..., :3] / columns[..., :3].norm(dim=-1, keepdim=True)
    z = _cross(x, columns[..., 3:])
    z = z / z.norm(dim=-1, keepdim=True)
    return _pose(torch.stack([x, _cross(z, x), z], -1), translation, centre)
