"""`drrkit batch`: every way of running a job gives the same files, and nothing is lost."""

import random
import re
import resource
import signal
import subprocess
import time

import numpy as np
import pytest
from PIL import Image

import drrkit
import jobs

LONG = jobs.RICH | {"views": 300, "detector": {"width": 40, "height": 32, "pixel": 8}}
TARS = {"output": {"format": "webdataset", "samples_per_tar": 7}}


def listed(folder):
    return sum(path.read_bytes().count(b"\n") for path in folder.glob("manifest*.jsonl"))


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


@pytest.fixture
def start(program, inputs):
    """Starts job.json, and returns when it has listed more samples, or has ended."""
    started = []

    def call(out, *flags):
        before = listed(inputs / out)
        started.append(
            subprocess.Popen(
                [program, "batch", "job.json", "--out", out, *flags],
                cwd=inputs,
                stderr=subprocess.PIPE,
                text=True,
            )
        )
        wait_until(lambda: listed(inputs / out) > before or started[-1].poll() is not None)
        return started[-1]

    yield call
    for process in started:
        process.kill()
        process.communicate()


@pytest.mark.parametrize("output", [{}, TARS, jobs.VARIED | {"views": 8}], ids=["files", "tars", "varied"])
def test_plain_killed_and_sharded_runs_write_the_same_bytes(run, start, inputs, device, output):
    jobs.save(inputs, LONG | output)
    count = 96 if "sequence" in output else 900
    assert run("batch", "job.json", "--out", "plain", "--device", device).returncode == 0
    expected = jobs.contents(inputs / "plain")
    assert [line["id"] for line in expected[1]] == list(range(count))

    moments = random.Random(1)
    for kill in range(4):
        process = start("killed", "--device", device)
        time.sleep(moments.uniform(0, 0.03) * kill)
        process.kill()
        assert process.wait() == -signal.SIGKILL or kill > 0
    assert (
        run(
            "batch", "job.json", "--out", "killed", "--device", device, env={"DRRKIT_THREADS": "1"}
        ).returncode
        == 0
    )
    assert jobs.contents(inputs / "killed") == expected

    shards = [start("shards", "--shard", f"{n}/3", "--device", f"{device},{device}") for n in range(3)]
    assert [shard.wait() for shard in shards] == [0, 0, 0]
    assert jobs.contents(inputs / "shards") == expected
    assert f"wrote 0 of {count}" in run("batch", "job.json", "--out", "shards", "--device", device).stderr


def test_webdataset_reads_the_shards(inputs):
    webdataset = pytest.importorskip("webdataset")
    for name, output in (("files", {}), ("tars", TARS["output"])):
        drrkit.run_batch(
            jobs.save(inputs, jobs.RICH | {"output": output | {"images": "npy"}}), inputs / name, device="cpu"
        )
    tars = sorted(map(str, inputs.glob("tars/samples/*.tar")))
    samples = list(webdataset.WebDataset(tars, shardshuffle=False).decode("pil"))
    assert (len(tars), len(samples)) == (5, 30)
    for sample, line in zip(samples, jobs.manifest(inputs / "files"), strict=True):
        assert sample["json"]["camera"] == line["camera"]
        np.testing.assert_array_equal(sample["npy"], np.load(inputs / "files" / line["image"]))
        np.testing.assert_array_equal(
            sample["mask1.png"].convert("L"), Image.open(inputs / "files" / line["masks"]["lungs"])
        )


def test_a_lost_file_and_a_torn_line_are_made_good(inputs):
    job, out = jobs.save(inputs, jobs.RICH), inputs / "out"
    drrkit.run_batch(job, out, device="cpu")
    expected = jobs.contents(out)
    (out / expected[1][4]["masks"]["heart"]).unlink()
    (out / expected[1][9]["image"]).write_bytes(b"")
    (out / "manifest.jsonl").write_bytes((out / "manifest.jsonl").read_bytes()[:-40])
    assert sum(drrkit.run_batch(job, out, shard=(n, 2), device="cpu").written for n in (0, 1)) == 3
    assert jobs.contents(out) == expected


def test_a_users_own_manifest_stays_and_a_changed_ct_gets_no_old_camera(inputs):
    job, out = jobs.save(inputs, jobs.SMALLEST), inputs / "out"
    drrkit.run_batch(job, out, device="cpu")
    image = out / jobs.manifest(out)[2]["image"]
    image.unlink()
    (out / "manifest_train.jsonl").write_text("mine")
    (inputs / "b.nii").replace(inputs / "a.nii")
    with pytest.raises(drrkit.FileError, match=r"sample 2 .* a\.nii have changed"):
        drrkit.run_batch(job, out, device="cpu")
    assert not image.exists() and (out / "manifest_train.jsonl").read_text() == "mine"


def test_another_job_and_a_second_run_are_refused(run, start, inputs):
    jobs.save(inputs, LONG)
    first = start("out", "--shard", "0/2", "--device", "cpu")
    first.send_signal(signal.SIGSTOP)
    for shard in ("0/2", "0/1"):
        done = run("batch", "job.json", "--out", "out", "--shard", shard, "--device", "cpu")
        assert done.returncode == 1 and "another run is writing" in done.stderr
    before = jobs.contents(inputs / "out")
    done = run(
        "batch", jobs.save(inputs, LONG | {"seed": 8}, "other.json"), "--out", "out", "--device", "cpu"
    )
    assert done.returncode == 1 and "different job: seed differs" in done.stderr
    assert jobs.contents(inputs / "out") == before
    assert run("batch", "job.json", "--out", "out", "--shard", "2/2").returncode == 2


@pytest.mark.parametrize("output", [{}, TARS], ids=["files", "tars"])
def test_a_bad_ct_is_listed_and_skipped_until_it_is_mended(run, inputs, output):
    drrkit.run_batch(jobs.save(inputs, jobs.RICH | output), inputs / "plain", device="cpu")
    whole = (inputs / "b.nii").read_bytes()
    (inputs / "b.nii").write_bytes(whole[:5000])
    for flags in (["--dry-run", "--out", "dry"], ["--out", "out"]):
        done = run("batch", "job.json", "--device", "cpu", *flags)
        assert done.returncode == 1 and re.search(
            r"b\.nii.*\n.* 20 of 30 samples.*10 skipped", done.stderr
        ), done.stderr
    assert {line["volume"] for line in jobs.manifest(inputs / "out")} == {"a.nii", "c.nii"}
    (inputs / "b.nii").write_bytes(whole)
    assert run("batch", "job.json", "--device", "cpu", "--out", "out").returncode == 0
    assert jobs.contents(inputs / "out") == jobs.contents(inputs / "plain")


def test_a_full_disk_and_ctrl_c_stop_cleanly(run, start, inputs):
    jobs.save(inputs, LONG)

    def assert_is_clean():
        files, lines = jobs.contents(inputs / "out")
        assert 0 < len(lines) < 900 and all(line["image"] in files for line in lines)
        assert not any(name.endswith(".part") for name in files)

    done = run(
        "batch",
        "job.json",
        "--out",
        "out",
        "--device",
        "cpu",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (99_000, 99_000)),
    )
    assert done.returncode == 1 and "cannot write out/manifest.jsonl" in done.stderr
    assert_is_clean()
    process = start("out", "--device", "cpu")
    process.send_signal(signal.SIGINT)
    assert process.wait() == 1 and "the same command resumes" in process.stderr.read()
    assert_is_clean()


def test_a_dry_run_estimates_the_size(run, inputs):
    jobs.save(inputs, LONG | TARS)
    dry, real = (
        run("batch", "job.json", "--out", "out", "--device", "cpu", *flags).stderr
        for flags in (["--dry-run"], [])
    )
    estimate = float(re.search(r"([\d.]+) MB", dry)[1]) * 1e6
    assert estimate == pytest.approx(sum(path.stat().st_size for path in inputs.glob("out/**/*")), rel=0.1), (
        real
    )


def test_python_has_the_dry_run_too(inputs):
    job = jobs.save(inputs, jobs.RICH)
    (inputs / "b.nii").write_text("not a scan")
    before = set(inputs.iterdir())
    summary = drrkit.dry_run(job, inputs / "out", device="cpu")
    assert (summary.written, summary.skipped, summary.failures[0][0]) == (20, 10, "b.nii")
    assert summary.nbytes > 20 * 24 * 20 * 4 and set(inputs.iterdir()) == before
    half = drrkit.dry_run(job, inputs / "out", contact_sheet=inputs / "sheet.png", shard=(0, 2), device="cpu")
    assert half.total == 15 and Image.open(inputs / "sheet.png").mode == "RGB"


def test_a_ray_cluster_that_loses_a_node_writes_the_same_bytes(inputs, fresh):
    pytest.importorskip("ray")
    drrkit.run_batch(jobs.save(inputs, LONG), inputs / "plain", device="cpu")
    fresh("""
        import os, threading, time
        from pathlib import Path
        os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
        import ray
        from ray.cluster_utils import Cluster
        import drrkit.ray

        node = {"num_cpus": 1, "object_store_memory": 80 << 20, "include_dashboard": False}
        node["node_ip_address"] = "127.0.0.1"
        cluster = Cluster(initialize_head=True, head_node_args=node)
        worker = cluster.add_node(**node)
        ray.init(address=cluster.address, _node_ip_address="127.0.0.1")
        cut = []

        def lose_worker():
            while len(list(Path("ray").glob("manifest*"))) < 2:
                time.sleep(0.001)
            cut.extend(path.read_bytes().count(b"\\n") for path in Path("ray").glob("manifest*"))
            cluster.remove_node(worker, allow_graceful=False)

        threading.Thread(target=lose_worker, daemon=True).start()
        try:
            assert drrkit.ray.run_batch("job.json", "ray", shards=4, device="cpu") == {}
            assert 0 < sum(cut) < 900
        finally:
            ray.shutdown()
            cluster.shutdown()
    """)
    assert jobs.contents(inputs / "ray") == jobs.contents(inputs / "plain")
