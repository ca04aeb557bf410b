"""Trains a small network to tell where the C-arm stood, on X-rays that the same device renders as it goes.

python train_pose_network.py CT [--steps 1500] [--size 128] [--plot curve.png]
"""

import argparse
import itertools
import json
import time

import torch
from torch import Tensor, nn

import drrkit
from drrkit.torch import Pairs, TrainingPairs

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("ct")
parser.add_argument("--steps", type=int, default=1500)
parser.add_argument("--size", type=int, default=128)
parser.add_argument("--batch", type=int, default=64)
parser.add_argument("--plot", help="a picture of the curve; it needs matplotlib")
call = parser.parse_args()


def batches(seed: int, count: int) -> TrainingPairs:
    job = {
        "volumes": [call.ct],
        "views": count * call.batch,
        "seed": seed,
        "detector": {"width": call.size, "height": call.size, "pixel": 400 / call.size},
        "camera": {"primary": [-45, 45], "secondary": [-25, 25], "shift": [-25, 25]},
        "physics": {"kvp": [80, 120], "photons": [3e3, 3e4]},
    }
    return TrainingPairs(drrkit.Job(json.dumps(job)), call.batch)


training, held_out = batches(1, call.steps), list(batches(2, 4))
widths = 1, 32, 64, 128, 128
blocks = ([nn.Conv2d(a, b, 3, 2, 1), nn.GroupNorm(8, b), nn.ReLU()] for a, b in itertools.pairwise(widths))
torch.manual_seed(0)
network = nn.Sequential(*itertools.chain(*blocks), nn.Flatten(), nn.LazyLinear(3)).to(training.device)


def degrees_off(pairs: Pairs) -> Tensor:
    """Between the beam's direction and the network's guess."""
    guess = nn.functional.normalize(network(pairs.images) / 5 + pairs.images.new_tensor([0, -1, 0]))
    off: Tensor = (guess - pairs.world_from_camera[:, :3, 2]).norm(dim=1)
    return off.rad2deg().mean()


def clock() -> float:
    if training.device.type == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()


def test(step: int) -> tuple[int, float]:
    with torch.no_grad():
        error = sum(degrees_off(pairs).item() for pairs in held_out) / len(held_out)
    print(f"step {step}: {error:.2f} degrees off on held-out views")
    return step, error


curve, rendering, learning = [test(0)], [], []
adam = torch.optim.Adam(network.parameters(), 3e-4)
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(adam, call.steps)
start = clock()
for step, pairs in enumerate(training, 1):
    rendering.append(clock() - start)
    adam.zero_grad()
    degrees_off(pairs).backward()
    adam.step()
    schedule.step()
    learning.append(clock() - start - rendering[-1])
    if step % max(1, call.steps // 15) == 0:
        curve.append(test(step))
    start = clock()

render, learn = (1e3 * torch.tensor(times).median().item() for times in (rendering, learning))
print(f"a step: {render:.2f} ms to render ({render / (render + learn):.0%}) and {learn:.2f} ms to learn")
if call.plot:
    from matplotlib.figure import Figure

    figure = Figure((6, 3), layout="constrained")
    figure.subplots(subplot_kw={"xlabel": "step", "ylabel": "degrees off, held out"}).semilogy(
        *zip(*curve, strict=True), "o-"
    )
    figure.savefig(call.plot, dpi=90)
