"""Losses between images [B, C, H, W]. Each gives [B], and is finite, with a finite gradient, for flat images.

`mask` weighs the pixels, and broadcasts to the images. With `robustness` k from 0 to below 1, a patch of
correlation r costs log((1 - k r) / (1 - k)) / k in place of 1 - r, so one that cannot match pulls little.
"""

import torch
from torch import Tensor
from torch.nn import functional

from .._core import InvalidArgument


def _standardised(a: Tensor, b: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
    """The images with a mean of 0 and a variance of 1 within the mask, and the mask."""
    if (
        a.ndim != 4
        or b.ndim != 4
        or a.shape[1:] != b.shape[1:]
        or (len(a) != len(b) and 1 not in (len(a), len(b)))
    ):
        raise InvalidArgument(
            f"the images must be [B, C, H, W] alike, but are {list(a.shape)} and {list(b.shape)}"
        )
    dtype = torch.promote_types(torch.result_type(a, b), torch.float32)
    a, b = torch.broadcast_tensors(a.to(dtype), b.to(dtype))
    weights = torch.ones_like(a) if mask is None else mask.to(dtype).expand_as(a)

    def standard(image: Tensor) -> Tensor:
        image = image.where(weights > 0, 0)
        mean = _mean(image, weights).view(-1, 1, 1, 1)
        floor = 1e-10 * mean.square() + 1e-12
        return (image - mean) * (_mean((image - mean).square(), weights).view(-1, 1, 1, 1) + floor).rsqrt()

    return standard(a), standard(b), weights


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum((1, 2, 3)) / weights.sum((1, 2, 3)).clamp(min=1e-12)


def _patch_loss(a: Tensor, b: Tensor, weights: Tensor, patch: int, robustness: float) -> Tensor:
    if patch < 2 or not 0 <= robustness < 1:
        raise InvalidArgument(
            f"patch must be 2 or more, and robustness in [0, 1), but they are {patch} and {robustness}"
        )
    size = min(patch, a.shape[2]), min(patch, a.shape[3])
    stacked = torch.cat([weights * each for each in (torch.ones_like(a), a, b, a * a, b * b, a * b)], 1)
    filled, *sums = functional.avg_pool2d(stacked, size, [max(1, side // 2) for side in size]).chunk(6, 1)
    mean_a, mean_b, *products = (each / filled.clamp(min=1e-6) for each in sums)
    means = mean_a * mean_a, mean_b * mean_b, mean_a * mean_b
    of_a, of_b, joint = (
        (product - mean).sum(1, keepdim=True) for product, mean in zip(products, means, strict=True)
    )
    r = (joint * ((of_a.clamp(min=0) + 1e-5) * (of_b.clamp(min=0) + 1e-5)).rsqrt()).clamp(-1, 1)
    costs = torch.log((1 - robustness * r) / (1 - robustness)) / robustness if robustness else 1 - r
    return _mean(costs, (2 * filled.mean(1, keepdim=True) - 1).clamp(min=0))


def _sobel(image: Tensor) -> Tensor:
    across, down = image[..., 2:] - image[..., :-2], image[..., 2:, :] - image[..., :-2, :]
    slopes = (
        across[..., 2:, :] + 2 * across[..., 1:-1, :] + across[..., :-2, :],
        down[..., 2:] + 2 * down[..., 1:-1] + down[..., :-2],
    )
    return torch.cat(slopes, 1)


def ncc_loss(a: Tensor, b: Tensor, mask: Tensor | None = None) -> Tensor:
    """One minus the normalised cross-correlation of whole images.

    Args:
        a, b: images [B, C, H, W]. Either may have a B of 1.
        mask: the pixels' weights, which broadcast to the images.

    Returns:
        The loss [B], from 0 for a perfect match to 2. It and its gradient are finite for flat images.
    """
    a, b, weights = _standardised(a, b, mask)
    return 1 - _mean(a * b, weights)


def local_ncc_loss(
    a: Tensor, b: Tensor, mask: Tensor | None = None, patch: int = 8, robustness: float = 0
) -> Tensor:
    """One minus the mean correlation of images in square patches that overlap by half.

    Args:
        a, b: images [B, C, H, W]. Either may have a B of 1.
        mask: the pixels' weights, which broadcast to the images.
        patch: a patch's side, in pixels.
        robustness: k, from 0 to below 1. Above 0, a patch of correlation r costs
            `log((1 - k r) / (1 - k)) / k` in place of `1 - r`, so one that cannot match pulls little.

    Returns:
        The loss [B]. It and its gradient are finite for flat images.
    """
    return _patch_loss(*_standardised(a, b, mask), patch, robustness)


def gradient_ncc_loss(
    a: Tensor, b: Tensor, mask: Tensor | None = None, patch: int = 8, robustness: float = 0
) -> Tensor:
    """One minus the mean correlation of images' Sobel gradients, in square patches that overlap by half.

    Args:
        a, b: images [B, C, H, W]. Either may have a B of 1.
        mask: the pixels' weights, which broadcast to the images.
        patch: a patch's side, in pixels.
        robustness: k, from 0 to below 1. Above 0, a patch of correlation r costs
            `log((1 - k r) / (1 - k)) / k` in place of `1 - r`, so one that cannot match pulls little.

    Returns:
        The loss [B]. It and its gradient are finite for flat images.
    """
    a, b, weights = _standardised(a, b, mask)
    inner = -functional.max_pool2d(-weights, 3, 1)
    return _patch_loss(_sobel(a), _sobel(b), inner.repeat(1, 2, 1, 1), patch, robustness)


def mutual_information_loss(a: Tensor, b: Tensor, mask: Tensor | None = None, bins: int = 32) -> Tensor:
    """Minus the mutual information of images, from soft histograms.

    Args:
        a, b: images [B, C, H, W]. Either may have a B of 1.
        mask: the pixels' weights, which broadcast to the images.
        bins: for each image. They span three standard deviations each way from its mean.

    Returns:
        The loss [B], in nats. It and its gradient are finite for flat images.
    """
    if bins < 2:
        raise InvalidArgument(f"bins must be 2 or more, but is {bins}")
    a, b, weights = _standardised(a, b, mask)
    centres = torch.linspace(-3, 3, bins, dtype=a.dtype, device=a.device)
    in_a, in_b = (
        (-2 * ((x.flatten(1)[..., None] - centres) * (bins - 1) / 6).square()).softmax(-1) for x in (a, b)
    )
    with torch.autocast(a.device.type, enabled=False):
        joint = (in_a * weights.flatten(1)[..., None]).mT @ in_b + 1e-12
    joint = joint / joint.sum((1, 2), keepdim=True)
    loss: Tensor = -(
        joint * (joint.log() - joint.sum(1, keepdim=True).log() - joint.sum(2, keepdim=True).log())
    ).sum((1, 2))
    return loss
