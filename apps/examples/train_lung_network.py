"""Trains a small U-Net to outline lung fields on X-rays of one CT, and scores it on real films.

python train_lung_network.py CT LABELS NAMES --films FOLDER

All variation comes from the job. FOLDER has square PNG files of the same names in images/ and masks/.
"""

import argparse
import itertools
import json
import time
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

import drrkit
from drrkit.torch import TrainingPairs

JOB = Path(__file__).resolve().parents[2] / "data/jobs/chest/lung_fields.yaml"


def block(inputs: int, outputs: int) -> nn.Module:
    layers = (
        [nn.Conv2d(width, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]
        for width in (inputs, outputs)
    )
    return nn.Sequential(*itertools.chain(*layers))


class UNet(nn.Module):
    def __init__(self, widths: tuple[int, ...] = (16, 32, 64, 96, 128, 160)):
        super().__init__()
        self.down = nn.ModuleList(block(a, b) for a, b in itertools.pairwise((1, *widths)))
        self.up = nn.ModuleList(block(a + b, b) for a, b in itertools.pairwise(widths[::-1]))
        self.logits = nn.Conv2d(widths[0], 1, 1)

    def forward(self, images: Tensor) -> Tensor:
        spread, mean = torch.std_mean(images, (1, 2, 3), keepdim=True)
        x, skipped = (images - mean) / (spread + 1e-6), []
        for level, stage in enumerate(self.down):
            x = stage(functional.max_pool2d(x, 2) if level else x)
            skipped.append(x)
        for stage, skip in zip(self.up, skipped[-2::-1], strict=True):
            x = stage(torch.cat([functional.interpolate(x, skip.shape[2:]), skip], 1))
        logits: Tensor = self.logits(x)
        return logits


def dice(found: Tensor, masks: Tensor) -> Tensor:
    """Of each image."""
    return (2 * (found * masks).sum((1, 2, 3)) + 1) / (found.sum((1, 2, 3)) + masks.sum((1, 2, 3)) + 1)


def train(pairs: TrainingPairs, steps: int) -> nn.Module:
    device, start = pairs.device, time.perf_counter()
    network = UNet().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    adam = torch.optim.AdamW(network.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(adam, 3e-3, total_steps=steps)
    passes = itertools.chain.from_iterable(itertools.repeat(pairs))
    for step, batch in enumerate(itertools.islice(passes, steps), 1):
        assert batch.masks is not None
        with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda"):
            logits = network(batch.images).float()
        masks = batch.masks.float()
        loss = (
            functional.binary_cross_entropy_with_logits(logits, masks)
            + 1
            - dice(logits.sigmoid(), masks).mean()
        )
        adam.zero_grad()
        loss.backward()
        adam.step()
        schedule.step()
        if step % max(1, steps // 10) == 0:
            print(
                f"step {step}: loss {loss.item():.3f}, after {time.perf_counter() - start:.0f} s", flush=True
            )
    trained: nn.Module = network.eval()
    return trained


def read_greys(path: Path) -> Tensor:
    """[1, 1, H, W], up to a scale and an offset, with white high."""
    return torch.tensor(drrkit.read_xray(path, bone="bright", response="log").image)[None, None]


@torch.no_grad()
def score(network: nn.Module, film: Tensor, mask: Tensor, side: int) -> float:
    logits = network(functional.interpolate(film, (side, side), mode="bilinear", antialias=True))
    found = functional.interpolate(logits, mask.shape[2:], mode="bilinear").cpu() > 0
    return dice(found, mask > (mask.min() + mask.max()) / 2).item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "ct", "labels", "names":
        parser.add_argument(name, type=Path)
    parser.add_argument("--films", type=Path, required=True)
    parser.add_argument(
        "--job", type=Path, default=JOB, help="its last key must be volumes, which is replaced"
    )
    parser.add_argument("--steps", type=int, default=1200)
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--seed", type=int, default=0, help="of the network's first weights")
    call = parser.parse_args()

    names = sorted(path.name for path in (call.films / "images").glob("*.png"))
    if not names:
        parser.error(f"{call.films / 'images'} has no PNG files")
    films = [[read_greys(call.films / kind / name) for kind in ("images", "masks")] for name in names]
    files = {"ct": call.ct, "labels": call.labels, "label_names": call.names}
    volume = {key: str(path.resolve()) for key, path in files.items()} | {"remove_table": True}
    keys = call.job.read_text().partition("\nvolumes:")[0]
    job = drrkit.Job(f"{keys}\nvolumes: [{json.dumps(volume, ensure_ascii=False)}]", call.job.parent)

    torch.manual_seed(call.seed)
    torch.backends.cudnn.benchmark = True
    pairs = TrainingPairs(job, call.batch)
    network = train(pairs, call.steps)
    scores = torch.tensor([score(network, film.to(pairs.device), mask, job.width) for film, mask in films])
    print(f"{len(names)} films; a tenth of them are under {scores.quantile(0.1):.3f}")
    print(f"Dice {scores.mean():.3f}")


if __name__ == "__main__":
    main()
