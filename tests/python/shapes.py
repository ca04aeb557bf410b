"""Bodies with known symmetries, and X-rays of them."""

import numpy as np

import drrkit
from drrkit import Pose

ARM = drrkit.CArm(drrkit.Panel(128, 128, 1.6), 750)
AP, LATERAL = ARM.camera(10, 5), ARM.camera(95, 0)
REAL = drrkit.Physics(drrkit.Spectrum.tube(80), 1e5, drrkit.Detector(supersampling=2), True, 0.3)


def inside(distance):
    return np.clip(0.5 - distance, 0, 1)


def volume(hu, shape, spacing):
    z, y, x = np.meshgrid(*[(np.arange(n) - (n - 1) / 2) * spacing for n in shape], indexing="ij")
    affine = np.diag([spacing] * 3 + [1.0])
    affine[:3, 3] = x.min(), y.min(), z.min()
    return drrkit.Volume(hu(x, y, z).astype("float32"), affine, "hu")


def flesh(x, y, z):
    return 1000 * inside(np.hypot(x / 1.2, y) - 50) - 1000


def spine(x, y, z):
    """It repeats every 24 mm."""
    w = (z + 1000) % 24 - 12
    body = inside(np.maximum(np.hypot(x, y) - 17, abs(w) - 9))
    spinous = inside(np.maximum(np.hypot(x - 3, w - 3) - 4, abs(y - 28) - 12))
    transverse = inside(np.maximum(np.hypot(y - 18, w + 2) - 3, abs(x) - 32))
    return flesh(x, y, z) + 500 * body + 700 * spinous + 600 * transverse


def shaft(x, y, z):
    """It is round, and narrows along z."""
    return 2200 * inside(np.maximum(np.hypot(x, y) - 12 + z / 15, abs(z) - 45)) - 1000


def vessels(x, y, z, sides=2):
    """A tree of three generations. With one side, half of it is filled."""
    random, points, filled = np.random.default_rng(3), np.stack([x, y, z], -1), np.zeros(x.shape)
    branches = [(np.array([0, 0, -55.0]), np.array([0, 0, 1.0]), 0, 0)]
    while branches:
        root, direction, level, side = branches.pop()
        length = 36 * 0.8**level
        nearest = root + np.clip((points - root) @ direction, 0, length)[..., None] * direction
        if side < sides:
            filled = np.maximum(filled, inside(np.linalg.norm(points - nearest, axis=-1) - 3 * 0.78**level))
        for child in range(2 if level < 3 else 0):
            turned = direction + 0.6 * random.normal(size=3)
            branches.append(
                (
                    root + length * direction,
                    turned / np.linalg.norm(turned),
                    level + 1,
                    side if level else child,
                )
            )
    return 1800 * filled - 1000


def implant(symmetric=False):
    """A ball, pulled into a lopsided bean with lobes. If it is symmetric, that is across x = 0."""
    ball = drrkit.make_sphere(1, 4)
    x, y, z = ball.vertices.T
    radius = 1 + 0.3 * np.cos(4 * z + 2 * y) * x * x + 0.25 * np.sin(5 * y + 1) * (1 + z) / 2
    if not symmetric:
        radius += 0.25 * np.sin(3 * x + 2 * z)
    return drrkit.Mesh(np.stack([22 * x, 16 * y + 14 * z * z, 30 * z], 1) * radius[:, None], ball.triangles)


def xrays_of(cameras, bodies=(), meshes=(), motions=None, material="steel", physics=REAL):
    scene = drrkit.Scene(
        list(bodies), [drrkit.Tool(f"m{n}", mesh, material) for n, mesh in enumerate(meshes)]
    )
    return drrkit.Simulator(scene, physics, "cpu").render(cameras, motions=motions).images[:, 0]


def off(degrees=0, mm=(0, 0, 0), axis=(1, 2, -1)):
    return Pose.from_translation(mm) @ Pose.from_axis_angle(axis, degrees)


def errors(fit, truth=None, camera=AP):
    """The degrees, and the mm of the origin across and along the beam."""
    truth, origin = truth or Pose(), drrkit.Point3D()
    x, y, z = camera.pose.inverse() @ (fit.motion @ origin - truth @ origin)
    return np.degrees(np.linalg.norm((fit.motion @ truth.inverse()).log()[3:])), np.hypot(x, y), abs(z)
