"""Jobs in other tools' layouts, from Python objects, and in training frameworks."""

import json
import pickle
import re
import socket
import subprocess
import sys

import numpy as np
import pytest
import torch
from conftest import ROOT, small_phantom
from PIL import Image
from torch.utils._pytree import tree_map

import drrkit
import jobs
from drrkit.torch import Pairs, TrainingPairs

MASKED = jobs.SMALLEST | {
    "volumes": jobs.RICH["volumes"],
    "views": 3,
    "targets": {"structures": ["heart", {"lungs": "lung*"}], "boxes": True},
}

pytestmark = pytest.mark.usefixtures("in_inputs")


def write_in_shards(job, folder):
    for shard in 1, 0:
        drrkit.run_batch(job, folder, shard=(shard, 2), device="cpu")
    return TrainingPairs(job, 9, "cpu").samples(range(9))


def test_pycocotools_reads_the_coco_layout(inputs):
    coco = pytest.importorskip("pycocotools.coco")
    codec = pytest.importorskip("pycocotools.mask")
    batch = write_in_shards(MASKED | {"output": {"format": "coco"}}, inputs / "out")
    index, boxes = coco.COCO(inputs / "out/annotations.json"), batch.boxes().numpy()
    assert [each["name"] for each in index.cats.values()] == ["heart", "lungs"]
    assert sorted(index.imgs) == list(range(9)) and len(index.anns) == batch.masks.flatten(2).any(2).sum()
    for each in index.anns.values():
        at = each["image_id"], each["category_id"] - 1
        assert np.array_equal(index.annToMask(each), batch.masks[at])
        assert each["bbox"] == codec.toBbox(index.annToRLE(each)).tolist()
        assert each["bbox"] == [*boxes[at][:2], *(boxes[at][2:] - boxes[at][:2])]
        assert each["area"] == codec.area(index.annToRLE(each))
    picture = Image.open(inputs / "out" / index.imgs[4]["file_name"])
    assert (
        np.abs(np.array(picture.convert("RGB"))[..., 0] - batch.images[4, 0].numpy() * 255 / 8).max() <= 0.51
    )


def test_the_nnunet_layout_keeps_its_rules(inputs):
    folder = inputs / "Dataset001_Chest"
    batch = write_in_shards(MASKED | {"output": {"format": "nnunet"}}, folder)
    assert json.loads((folder / "dataset.json").read_text()) == {
        "channel_names": {"0": "X-ray"},
        "labels": {"background": 0, "heart": 1, "lungs": 2},
        "numTraining": 9,
        "file_ending": ".png",
    }
    labels = sorted((folder / "labelsTr").iterdir())
    assert sorted(each.name for each in (folder / "imagesTr").iterdir()) == [
        f"{p.stem}_0000.png" for p in labels
    ]
    expected = np.where(batch.masks[:, 0], 1, 2 * batch.masks[:, 1])
    assert np.array_equal([Image.open(path) for path in labels], expected)
    assert np.array_equal(batch.label_image(), expected)


@pytest.mark.parametrize("volumes", [[{"ct": "a.nii"}], [{"ct": "?.nii"}]], ids=["one CT", "three CTs"])
def test_a_data_set_grows_in_place(inputs, volumes):
    job = jobs.SMALLEST | {"volumes": volumes, "views": 5, "order": {"mix": 2, "run": 2}}
    drrkit.run_batch(job, "out", device="cpu")
    files, lines = jobs.contents(inputs / "out")
    assert drrkit.run_batch(job | {"views": 8}, "out", device="cpu").written == len(lines) * 3 // 5
    now, all_lines = jobs.contents(inputs / "out")
    assert all_lines[: len(lines)] == lines
    assert all(now[name] == content for name, content in files.items() if name.startswith("samples"))
    assert set(np.unique([line["volume"] for line in all_lines], return_counts=True)[1]) == {8}
    assert len({json.dumps(line["camera"]) for line in all_lines}) == len(all_lines)
    assert drrkit.run_batch(job | {"views": 8}, "out", device="cpu").written == 0
    with pytest.raises(drrkit.Error, match="views"):
        drrkit.run_batch(job, "out", device="cpu")


def test_a_job_with_every_kind_of_key_gives_the_bytes_on_disk_in_any_batch(inputs, device):
    drrkit.run_batch(jobs.VARIED, "out", device=device)
    lines = jobs.manifest(inputs / "out")
    batches = list(TrainingPairs(jobs.VARIED, 20, device))
    images, masks = (
        torch.cat([getattr(each, name) for each in batches]).cpu() for name in ("images", "masks")
    )
    assert len(images) == len(lines) == 3 * 4 * 4
    for line, image, mask in zip(lines, images, masks, strict=True):
        assert np.array_equal(Image.open(inputs / "out" / line["image"]), image[0])
        stored = [Image.open(inputs / "out" / name).convert("1") for name in line["masks"].values()]
        assert np.array_equal(stored, mask)
    assert np.array_equal(drrkit.render_samples(jobs.VARIED, [37, 5], device).images, images[[37, 5]])


def test_a_dict_holds_objects_and_a_function_of_poses():
    phantom = small_phantom()
    labels = drrkit.Labels.from_map(phantom.labels, phantom.label_names)
    of_files = MASKED | {"volumes": [{"ct": "a.nii", "labels": "labels/a.nii", "label_names": "names.csv"}]}
    job = drrkit.Job(MASKED | {"volumes": [{"ct": phantom.ct, "labels": labels}]})
    expected = drrkit.render_samples(of_files, [0, 2])
    for each in job, pickle.loads(pickle.dumps(job)):
        result = drrkit.render_samples(each, [0, 2])
        assert np.array_equal(result.images, expected.images) and np.array_equal(result.masks, expected.masks)

    def draw(random, grid):
        return drrkit.CArm.around(grid).camera(random.uniform(40, 50), 0).pose

    pairs = TrainingPairs(of_files | {"poses": draw}, 3, "cpu")
    poses = next(iter(pairs)).world_from_camera
    degrees = torch.atan2(poses[:, 0, 2], -poses[:, 1, 2]).rad2deg()
    assert ((degrees > 40) & (degrees < 50)).all() and len(degrees.unique()) == 3
    assert torch.equal(pairs.samples([1]).world_from_camera[0], poses[1])
    with pytest.raises(ZeroDivisionError):
        drrkit.render_samples(of_files | {"poses": lambda random, grid: 1 / 0}, 0)


def test_a_fixed_pass_repeats_and_a_batch_is_a_pytree(device):
    pairs = TrainingPairs(MASKED, 4, device, fixed=True)
    batch = next(iter(pairs))
    first, second = (torch.cat([each.images for each in pairs]) for _ in range(2))
    assert len(first) == 9 and torch.equal(first, second)
    assert torch.equal(pairs.samples([7, 2]).images, first[[7, 2]])
    part = tree_map(lambda tensor: tensor[1:3], batch).to("cpu")
    assert isinstance(part, Pairs) and part.ids.tolist() == [1, 2] and part.lengths is None


def test_a_batchs_patients_render_again_with_gradients(device):
    job = {key: jobs.VARIED[key] for key in ("volumes", "views", "order", "patient", "contrast", "tools")}
    job["quality"] = "exact"  # the texture unit's weights are too coarse for the differences below
    pairs = TrainingPairs(
        job | {"detector": {"width": 24, "pixel": 16}, "physics": {"kvp": [70, 73]}}, 5, device
    )
    batch = pairs.samples([0, 1, 3, 4, 5])
    assert len(batch.volumes.unique()) == 2
    torch.testing.assert_close(
        pairs.render(batch, batch.world_from_camera).images, batch.images, atol=1e-3, rtol=0
    )

    def loss(shift):
        poses = batch.world_from_camera.clone()
        poses[:, 2, 3] += shift
        return (pairs.render(batch, poses).images - batch.images).double().square().sum()

    shift = torch.tensor(6.0, device=device, requires_grad=True)
    (slope,) = torch.autograd.grad(loss(shift), shift)
    assert slope.item() == pytest.approx((loss(6.005) - loss(5.995)).item() / 0.01, rel=0.02)


LIGHTNING = """
import json, sys
import lightning, torch
from drrkit.torch import TrainingPairs

class Network(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer, self.seen = torch.nn.Conv2d(1, 2, 1), {"training": [], "validation": []}
    def loss(self, kind, batch):
        self.seen[kind] += zip(batch.ids.tolist(), batch.images.flatten(1)[:, 250].tolist())
        loss = torch.nn.BCEWithLogitsLoss()(self.layer(batch.images), batch.masks.float())
        self.log(kind, loss)
        return loss
    def training_step(self, batch):
        return self.loss("training", batch)
    def validation_step(self, batch):
        self.loss("validation", batch)
    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)

device, ranks, network = sys.argv[1], int(sys.argv[2]), Network()
quiet = {"logger": False, "enable_checkpointing": False}
trainer = lightning.Trainer(accelerator=device, devices=ranks, max_epochs=2, **quiet)
held_out = TrainingPairs("held_out.json", 4, device, fixed=True)
trainer.fit(network, TrainingPairs("job.json", 4, device), held_out)
with open(f"seen{trainer.global_rank}.json", "w") as file:
    json.dump(network.seen, file)
"""


def fit_with_lightning(inputs, launcher, device, ranks):
    pytest.importorskip("lightning")
    training, held_out = MASKED | {"views": 4}, MASKED | {"views": 2, "seed": 8}
    jobs.save(inputs, training)
    jobs.save(inputs, held_out, "held_out.json")
    (inputs / "fit.py").write_text(LIGHTNING)
    command = [sys.executable, *launcher, "fit.py", device, str(ranks)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    for rank, (own, own_held_out) in enumerate(
        zip(*(np.split(np.arange(n), ranks) for n in (12, 6)), strict=True)
    ):
        seen = json.loads((inputs / f"seen{rank}.json").read_text())
        # Lightning validates once before it trains.
        for kind, job, ids in (
            ("training", training, [*own, *own + 12]),
            ("validation", held_out, [*own_held_out] * 3),
        ):
            pixels = drrkit.render_samples(job, ids, device).images.reshape(len(ids), -1)[:, 250]
            assert seen[kind] == [[n, pixel] for n, pixel in zip(ids, pixels, strict=True)]


def test_lightning_fits_and_validates(inputs, device):
    fit_with_lightning(inputs, [], device, 1)


def test_two_processes_under_torchrun_share_each_pass(inputs):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}"
    fit_with_lightning(inputs, torchrun.split(), "cpu", 2)


def test_the_lung_example_learns_and_scores_films(inputs):
    job = {
        "views": 800,
        "detector": {"width": 64, "pixel": 7},
        "camera": {"view": "pa", "primary": [-5, 5]},
        "targets": {"structures": [{"lungs": "lung*"}]},
    }
    (inputs / "job.yaml").write_text("".join(f"{key}: {json.dumps(value)}\n" for key, value in job.items()))
    entry = {"ct": "b.nii", "labels": "labels/b.nii", "label_names": "names.csv"}
    films = drrkit.render_samples(job | {"volumes": [entry], "seed": 5}, range(3))
    for kind, pictures in ("images", 30 * films.images), ("masks", 255 * films.masks):
        (inputs / kind).mkdir()
        for n, picture in enumerate(pictures[:, 0]):
            Image.fromarray(picture.clip(0, 255).astype(np.uint8)).save(inputs / kind / f"{n}.png")
    example = ROOT / "apps/examples/train_lung_network.py"
    flags = "a.nii labels/a.nii names.csv --films . --job job.yaml --steps 50 --batch 4"
    printed = subprocess.run(
        [sys.executable, example, *flags.split()], check=True, stdout=subprocess.PIPE, text=True
    )
    assert float(re.fullmatch(r"Dice (\d\.\d{3})", printed.stdout.splitlines()[-1])[1]) > 0.85


@pytest.mark.parametrize("name", ["lung_fields", "catheters"])
def test_the_jobs_for_a_real_chest_show_their_targets(device, shared, name):
    job = drrkit.Job((ROOT / f"data/jobs/chest/{name}.yaml").read_text(), shared / "data/ct")
    result = drrkit.render_samples(job, [0, 1], device)
    assert (result.images.std((1, 2, 3)) > 0.1).all() and result.masks[:, 0].any((1, 2)).all()
