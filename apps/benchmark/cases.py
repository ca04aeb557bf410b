"""Seeded registration cases. Their X-rays come from a finer and fuller model than the registration's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import drrkit
from drrkit import Camera, Pose

from .workload import SDD, SOD, arm, random_motion


@dataclass
class Case:
    xrays: NDArray[np.float32]
    """From about AP, and from 90 degrees further round."""
    truth: list[Camera]
    start: list[Camera]


def moved(views: Sequence[Camera], motion: Pose) -> list[Camera]:
    return [view.with_pose(motion @ view.pose) for view in views]


class Cases:
    def __init__(self, ct: drrkit.Volume, device: str):
        self._ct = ct
        detector = drrkit.Detector(csi=0.6, blur=0.5, supersampling=2)
        tube = drrkit.Spectrum.tube(90, "Al:3")
        physics = drrkit.Physics(tube, 1e5, detector, scatter=True, grid_factor=0.2)
        scene = drrkit.Scene([ct], [drrkit.Tool("wire", drrkit.make_wire(), "steel")])
        self._simulator = drrkit.Simulator(scene, physics, device, "standard" if device == "cpu" else "exact")
        bone = np.argwhere(ct.voxels > 400)[:, ::-1]
        bone = bone[np.random.default_rng(0).integers(len(bone), size=2000)]
        self._bone = ct.world_from_index @ np.c_[bone, np.ones(len(bone))].T

    def make(self, seed: int, degrees: float = 20, mm: float = 40) -> Case:
        random, centre = np.random.default_rng(seed), self._ct.centre
        ap = arm(self._ct, 256).view("ap")
        pair = [ap, *moved([ap], Pose.from_axis_angle(drrkit.Vector3D(0, 0, 1), 90, centre))]
        truth = moved(pair, random_motion(random, centre, 15, 20))
        wire = self._wire(random)
        return self._case(truth, wire, seed, moved(truth, random_motion(random, centre, degrees, mm)))

    def make_anywhere(self, seed: int, field: float) -> Case:
        """One view of `field` mm at the isocentre, at any angle and roll, up to 70 mm off the middle."""
        random, centre = np.random.default_rng(seed), self._ct.centre
        own = drrkit.CArm(drrkit.Panel(256, 256, field / 256 * SDD / SOD, sdd=SDD), SOD, centre)
        view = own.camera(random.uniform(-180, 180), np.degrees(np.arcsin(random.uniform(-1, 1))))
        roll = Pose.from_axis_angle(centre - view.source, random.uniform(-180, 180), centre)
        direction = random.normal(size=3)
        shift = drrkit.Vector3D(direction / np.linalg.norm(direction) * 70 * random.uniform() ** (1 / 3))
        return self._case(
            moved([view], Pose.from_translation(shift) @ roll),
            self._wire(random),
            seed,
            [view.with_pose(Pose())],
        )

    def _case(self, truth: list[Camera], wire: Pose, seed: int, start: list[Camera]) -> Case:
        xrays = self._simulator.render(truth, motions=[Pose(), wire], seed=seed).images[:, 0]
        return Case(xrays, truth, start)

    def _wire(self, random: np.random.Generator) -> Pose:
        origin = drrkit.Point3D()
        return Pose.from_translation(self._ct.centre - origin) @ random_motion(random, origin, 180, 40)

    def mtre(self, found: Camera, truth: Camera) -> float:
        """The mean distance of bone from where it should be, in the camera's frame."""
        apart = (found.pose.inverse().matrix - truth.pose.inverse().matrix) @ self._bone
        return float(np.linalg.norm(apart, axis=0).mean())
