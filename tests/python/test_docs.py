"""Runs the examples of each page that holds the line `<!-- runnable -->`.

A page's blocks run in order and share their variables, in a folder with the phantom's ct.nii.gz (also as
chest.nii.gz), labels.nii.gz, labels.csv and landmarks.csv, and an AP camera.json. A page that runs
`drrkit phantom` makes those four itself. The fence says how:

    ```python          is run
    ```python gpu      is run where there is a GPU, and CuPy if it imports that
    ```python no-run   is not
    ```sh run          is run by bash, with drrkit on the path
    ```yaml file=NAME  is saved under that name, in any language
"""

import importlib.util
import os
import re
import runpy
import shutil
import subprocess

import pytest
from conftest import ROOT, has_gpu

import drrkit

PAGES = [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))) if page.exists()]
BLOCK = re.compile(r"^```(\w+)(.*)\n((?s:.*?))^```$", re.MULTILINE)


@pytest.fixture(scope="module")
def files(program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs")
    subprocess.run([program, "phantom", "--spacing", "4", "--out", folder], check=True)
    shutil.copy(folder / "ct.nii.gz", folder / "chest.nii.gz")
    arm = drrkit.CArm(drrkit.Panel(128, 128, 3.6), isocentre=drrkit.read_volume(folder / "ct.nii.gz").centre)
    drrkit.write_camera(folder / "camera.json", arm.view("ap"))
    return folder


def can_run(code, flags):
    if "gpu" not in flags:
        return "no-run" not in flags
    if "cupy" in code and os.environ.get("DRRKIT_REQUIRE_GPU") != "1":
        return has_gpu() and importlib.util.find_spec("cupy") is not None
    return has_gpu()


@pytest.mark.parametrize(
    "page", [page for page in PAGES if b"<!-- runnable -->" in page.read_bytes()], ids=lambda page: page.name
)
def test_the_examples_run(page, files, program, tmp_path, monkeypatch):
    shutil.copytree(files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(program.parent), prepend=os.pathsep)
    text = page.read_text(encoding="utf-8")
    if re.search("^drrkit phantom", text, re.MULTILINE):
        for name in ("ct.nii.gz", "labels.nii.gz", "labels.csv", "landmarks.csv"):
            (tmp_path / name).unlink()
    variables = {"__name__": "__main__"}
    ran = 0
    for block in BLOCK.finditer(text):
        language, flags, code = block[1], block[2].split(), block[3]
        if name := next((flag.removeprefix("file=") for flag in flags if flag.startswith("file=")), None):
            (tmp_path / name).write_text(code, encoding="utf-8")
        elif language == "python" and can_run(code, flags):
            # With the page's own line numbers, for the traceback.
            exec(compile("\n" * text.count("\n", 0, block.start(3)) + code, page, "exec"), variables)
            ran += 1
        elif language == "sh" and "run" in flags:
            subprocess.run(["bash", "-euo", "pipefail", "-c", code], check=True)
            ran += 1
    assert ran > 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\(([\w./-]+)(?:#[\w-]*)?\)", re.sub(r"`[^`\n]*`", "", prose))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_page_of_job_keys_is_current():
    script = runpy.run_path(str(ROOT / "docs/sphinx/job_keys.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["text"](), "run docs/sphinx/job_keys.py"
