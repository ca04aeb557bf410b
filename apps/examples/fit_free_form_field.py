"""Fits a free-form displacement field to simulated X-rays of a warped CT, with autograd.

python fit_free_form_field.py CT [--views 6] [--out field.nii.gz]
"""

import argparse

import numpy as np
import torch

import drrkit
from drrkit.torch import Projector, camera_tensors

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("ct")
parser.add_argument("--views", type=int, default=6)
parser.add_argument("--size", type=int, default=128)
parser.add_argument("--steps", type=int, default=200)
parser.add_argument("--smoothness", type=float, default=0.02, help="the weight of the squared strain")
parser.add_argument("--out", help="a file for the field, as `drrkit render --deform` takes it")
call = parser.parse_args()

device = "cuda" if torch.cuda.is_available() else "cpu"
ct = drrkit.read_volume(call.ct)
arm = drrkit.CArm(drrkit.Panel(call.size, call.size, 600 / call.size, sdd=1200), 800, ct.centre)
cameras = [arm.camera(180 * n / call.views, 0) for n in range(call.views)]
truth = drrkit.DeformationModel(ct).field(warp=8, warp_scale=150, seed=1)
xrays = torch.tensor(drrkit.render(ct, cameras, displacement=truth), device=device)[:, None]

SPACING = 40.0  # between the nodes, in mm
nodes = [int(count * mm / SPACING) + 3 for count, mm in zip(ct.grid.size, ct.grid.spacing, strict=True)]
grid = drrkit.Grid.centred(nodes, drrkit.Vector3D(SPACING, SPACING, SPACING), ct.centre)
placement = torch.tensor(grid.world_from_index, device=device)
u = torch.zeros(3, *nodes[::-1], device=device, requires_grad=True)
projector = Projector(ct, width=call.size, height=call.size, sdd=1200).to(device)
poses, K = camera_tensors(cameras, device)
adam = torch.optim.Adam([u], 0.5)
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(adam, call.steps)
for _ in range(call.steps):
    images = projector(poses, K, displacement=u, world_from_field=placement)
    strain = sum((u.diff(dim=axis) / SPACING).square().mean() for axis in (1, 2, 3))
    adam.zero_grad()
    ((images - xrays).square().mean() + call.smoothness * strain).backward()
    adam.step()
    schedule.step()

field = drrkit.DisplacementField(u.detach().cpu(), grid.world_from_index)
tissue = np.random.default_rng(0).choice(np.argwhere(ct.voxels > -500)[:, ::-1], 1000)
points = [drrkit.Point3D(ct.world_from_index[:3] @ (*index, 1)) for index in tissue]
true, fitted = (np.array([each.deform(point) for point in points]) for each in (truth, field))
before, after = (np.linalg.norm(true - each, axis=1).mean() for each in (points, fitted))
print(f"tissue is {before:.2f} mm from its place before the fit, and {after:.2f} mm after it")
if call.out:
    drrkit.write_field(call.out, field)
