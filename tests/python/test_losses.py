"""The similarity losses and the pose errors of drrkit.torch."""

import numpy as np
import pytest
import scenes
import torch
from scipy import ndimage

import drrkit
import drrkit.torch as dt

LOSSES = [dt.ncc_loss, dt.local_ncc_loss, dt.gradient_ncc_loss, dt.mutual_information_loss]


def pair(shape=(1, 1, 16, 20)):
    a, noise = torch.randn(2, *shape, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    return a, 0.8 * a + 0.6 * noise


def correlation(a, b):
    """Of [channel, row, column], each channel about its own mean."""
    a, b = (x - x.mean((1, 2), keepdims=True) for x in (a, b))
    return (a * b).sum() / np.sqrt((a * a).sum() * (b * b).sum())


def test_correlations_match_their_definitions():
    a, b = pair()
    assert dt.ncc_loss(a, 5 * b + 3).item() == pytest.approx(1 - np.corrcoef(a.ravel(), b.ravel())[0, 1])
    slopes = [np.stack([ndimage.sobel(x[0, 0], axis)[1:-1, 1:-1] for axis in (0, 1)]) for x in (a, b)]
    for loss, (x, y) in ((dt.local_ncc_loss, (a[0].numpy(), b[0].numpy())), (dt.gradient_ncc_loss, slopes)):
        corners = [(i, j) for i in range(0, x.shape[1] - 7, 4) for j in range(0, x.shape[2] - 7, 4)]
        r = np.array(
            [correlation(x[:, i : i + 8, j : j + 8], y[:, i : i + 8, j : j + 8]) for i, j in corners]
        )
        assert loss(a, b).item() == pytest.approx(1 - r.mean(), abs=1e-4)
        assert loss(a, b, robustness=0.9).item() == pytest.approx(
            np.log((1 - 0.9 * r) / 0.1).mean() / 0.9, abs=1e-3
        )


def test_mutual_information_of_gaussians():
    assert dt.mutual_information_loss(*pair((1, 1, 400, 400))).item() == pytest.approx(
        np.log(1 - 0.8**2) / 2, rel=0.05
    )


@pytest.mark.parametrize("loss", LOSSES)
def test_masks_gradients_and_flat_images(loss, device):
    a, b = (x.to(device) for x in pair())
    mask = torch.arange(20, device=device) < 13
    torch.testing.assert_close(loss(a, b.where(mask, torch.nan), mask), loss(a, b, mask))
    assert torch.autograd.gradcheck(
        lambda x: loss(x, b, mask), a.requires_grad_(), fast_mode=True, nondet_tol=1e-12
    )
    for level in (0.0, 3.7):
        flat = torch.full((2, 1, 16, 20), level, device=device, requires_grad=True)
        for other in (b.float(), flat):
            value = loss(flat, other)
            assert (
                value.shape == (2,)
                and value.isfinite().all()
                and torch.autograd.grad(value.sum(), flat)[0].isfinite().all()
            )


def test_pose_errors():
    truth = scenes.camera()
    found = truth.with_pose(truth.pose @ drrkit.Pose.from_translation((3, 0, 4)))
    poses, K = dt.camera_tensors([found, truth], dtype=torch.float64)
    points = torch.tensor([[0.0, 0, 0], [20, -30, 10]], dtype=torch.float64)
    pixels = np.mean(
        [np.linalg.norm(np.subtract(found.project(p), truth.project(p))) for p in points.tolist()]
    )
    assert dt.mtre(poses.requires_grad_(), poses[1], points).tolist() == pytest.approx([5, 0])
    assert dt.mtre(poses, poses[1], points.numpy()).tolist() == pytest.approx([5, 0])
    assert dt.reprojection_error(poses, poses[1], K, points).tolist() == pytest.approx([pixels, 0])
    assert torch.autograd.grad(dt.mtre(poses, poses[1], points).sum(), poses)[0].isfinite().all()
