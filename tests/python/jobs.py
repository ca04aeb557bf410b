"""Small jobs, and what they write."""

import json

import numpy as np

import drrkit

SMALLEST = {
    "volumes": [{"ct": "a.nii"}],
    "views": 6,
    "seed": 7,
    "detector": {"width": 24, "height": 20, "pixel": 12, "sdd": 1020},
}
RICH = SMALLEST | {
    "volumes": [
        {"ct": "?.nii", "labels": "labels/?.nii", "label_names": "names.csv", "landmarks": "marks.csv"}
    ],
    "views": 10,
    "order": {"mix": 2, "run": 3},
    "physics": {"kvp": [70, 73], "photons": [1e3, 1e5], "scatter": True},
    "tools": [{"mesh": "screw", "probability": 0.6, "diameter": 20, "length": 120}],
    "targets": {"structures": ["heart", {"lungs": "lung*"}, "screw"], "lengths": True},
}


def write_inputs(folder, phantom):
    """Three CTs that lie in different places."""
    (folder / "labels").mkdir()
    for n, name in enumerate("abc"):
        shift = drrkit.Pose.from_translation((15 * n, 0, 0))
        drrkit.write_volume(folder / f"{name}.nii", phantom.ct.moved(shift))
        drrkit.write_volume(folder / f"labels/{name}.nii", phantom.labels.moved(shift))
    (folder / "names.csv").write_text(
        "id,name\n" + "".join(f"{n},{name}\n" for n, name in enumerate(phantom.label_names) if n)
    )
    drrkit.write_landmarks(folder / "marks.csv", phantom.landmarks[:3])


def save(folder, job, name="job.json"):
    (folder / name).write_text(json.dumps(job))
    return folder / name


def manifest(folder):
    lines = [
        json.loads(line) for path in folder.glob("manifest*.jsonl") for line in path.read_text().splitlines()
    ]
    return sorted(lines, key=lambda line: line["id"])


def contents(folder):
    """Every file but the manifests, also hidden ones, and the manifests' lines."""
    paths = (path for path in folder.rglob("*") if path.is_file() and not path.name.startswith("manifest"))
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}, manifest(folder)


def camera_of(line):
    camera = line["camera"]
    return drrkit.Camera(
        camera["width"], camera["height"], camera["sdd"], np.array(camera["K"]), camera["world_from_camera"]
    )


VARIED = RICH | {
    "views": 4,
    "detector": {
        "width": 24,
        "height": 20,
        "pixel": 16,
        "cx": [10, 13],
        "csi": [0.4, 0.7],
        "blur": [0.3, 0.8],
        "electronic_noise": {"mean": 3, "sd": 0.5},
        "falloff": 0.5,
    },
    "camera": {"view": ["ap", "pa"], "primary": {"mean": 0, "sd": 10}},
    "physics": {"kvp": [70, 73], "filters": [{"Al": [2, 4]}], "photons": [1e4, 1e5], "scatter": 0.5},
    "display": {"style": ["radiograph", "fluoroscopy"], "invert": 0.3, "shading": [[-0.2, 0.2], 0, 0]},
    "materials": {"stomach": {"choice": ["water", "air"]}},
    "contrast": {"aorta": {"iodine": [0, 0.03]}},
    "patient": {
        "warp": [2, 8],
        "warp_scale": 150,
        "stretch": [0.9, 1.1],
        "breathing": [-10, 20],
        "spacing": 40,
        "bones": [{"structures": "humerus_left", "rotation": [-8, 8]}],
    },
    "tools": [
        {"mesh": "catheter", "along": "aorta", "diameter": [6, 9]},
        {"mesh": "nodule", "count": [0, 2], "inside": "lung*", "diameter": [15, 30]},
    ],
    "companions": {"lateral": {"primary": 90}},
    "sequence": {"frames": 2, "advance": 10, "breath": 8},
    "targets": {
        "structures": ["catheter", "nodule", "heart"],
        "each": ["lung*"],
        "visible": {"lung*": {"not_behind": "heart", "most_mm": 10}},
        "boxes": True,
        "label_image": True,
    },
}
