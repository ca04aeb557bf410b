"""Makes the docs' pictures of gradient descent: on a pose, and on a volume.

python scripts/torch_figures.py CT [--out FOLDER]        # needs torch and matplotlib; a few minutes
"""

import torch
from drawing import Tile, along_lps, parse_arguments, save

import drrkit
from drrkit.torch import Projector, attenuation, camera_tensors, compose, project, se3_exp

TILE_INCHES = 2.6, 2.85


def pose_descent(ct: drrkit.Volume) -> list[Tile]:
    """The fit has 64x64 pixels, and its poses are shown in 256x256."""
    titles = {0: "Difference at the start", 10: "After 10 steps", 200: "After 200 steps"}
    camera = drrkit.CArm(drrkit.Panel(64, 64, 7.0), isocentre=ct.centre).camera(primary=20, secondary=10)
    (truth, K), (_, fine_K) = camera_tensors(camera), camera_tensors(camera.resized(256, 256))
    coarse, fine = (Projector(ct, width=side, height=side, sdd=camera.sdd) for side in (64, 256))
    target, fine_target = coarse(truth, K), fine(truth, fine_K)[0, 0]
    tiles = [Tile("The target", fine_target.numpy(), (0, float(fine_target.max())))]

    shift = torch.tensor([4.0, -3.0, 5.0], requires_grad=True)
    turn = torch.tensor([0.03, -0.02, 0.04], requires_grad=True)
    adam = torch.optim.Adam([{"params": shift, "lr": 0.5}, {"params": turn, "lr": 0.005}])
    for step in range(max(titles) + 1):
        pose = compose(se3_exp(torch.cat([shift, turn]), centre=ct.centre), truth)
        if step in titles:
            difference = fine(pose.detach(), fine_K)[0, 0] - fine_target
            tiles.append(Tile(titles[step], difference.numpy(), (-0.8, 0.8), colour_map="RdBu_r"))
        adam.zero_grad()
        torch.nn.functional.mse_loss(coarse(pose, K), target).backward()
        adam.step()
    return tiles


def reconstruction(ct: drrkit.Volume) -> list[Tile]:
    """The slices are the middle axial ones."""
    titles = {10: "A slice after 10 steps", 100: "After 100 steps"}
    side, sdd, limits = 112, 1020.0, (0, 0.03)
    arm = drrkit.CArm(drrkit.Panel(side, side, 5.2, sdd=sdd), isocentre=ct.centre)
    poses, K = camera_tensors([arm.camera(primary, 0) for primary in range(0, 360, 5)])
    xrays = Projector(ct, width=side, height=side, sdd=sdd)(poses, K)
    tiles = [Tile(f"One of {len(xrays)} X-rays", xrays[0, 0].numpy(), (0, float(xrays[0].max())))]

    grid = drrkit.Grid.centred((90, 90, 84), drrkit.Vector3D(4, 4, 4), ct.centre)
    mu = torch.zeros(grid.size[::-1], requires_grad=True)
    adam = torch.optim.Adam([mu], 0.002)
    for step in range(1, max(titles) + 1):
        adam.zero_grad()
        images = project(mu, grid.world_from_index, poses, K, width=side, height=side, sdd=sdd)
        (images - xrays).square().mean().backward()
        adam.step()
        mu.data.clamp_(min=0)
        if step in titles:
            tiles.append(Tile(titles[step], mu.detach()[len(mu) // 2].clone().numpy(), limits))

    truth = along_lps(attenuation(ct).numpy(), ct)
    return [*tiles, Tile("The CT's slice", truth[(len(truth) + 1) // 2], limits)]


def main() -> None:
    call = parse_arguments(__doc__, with_labels=False)
    ct = drrkit.read_volume(call.ct)
    save(call.out / "pose-descent.jpg", pose_descent(ct), TILE_INCHES)
    save(call.out / "reconstruction.jpg", reconstruction(ct), TILE_INCHES)


if __name__ == "__main__":
    main()
