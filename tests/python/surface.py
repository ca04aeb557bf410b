"""Lists the installed drrkit's public names: Python's with their parameters, the flags and the job keys."""

import ast
import dataclasses
import importlib
import inspect
import json
import re
import subprocess
from pathlib import Path

import drrkit

PROGRAM = Path(drrkit.__file__).parent / "bin/drrkit"
COMMANDS = ["", "render", "batch", "register", "info", "phantom", "doctor"] + [
    f"convert {kind}" for kind in ("volume", "xray", "camera", "landmarks")
]
SECTIONS = ["volumes", "detector", "camera", "orbit", "physics", "tools", "targets", "order", "output"]
OPERATORS = {
    f"__{name}__"
    for name in re.findall(r"\w+", "init len iter getitem contains array add sub mul rmul truediv matmul neg")
}


def parameters(text):
    """From a function's source: "a, b=, *, c=", where = marks a default and _ a parameter without a name."""
    while (bare := re.sub(r"\[[^][]*\]", "", text)) != text:  # nanobind's array types are not Python
        text = bare
    arguments = ast.parse(text + ": ...").body[0].args
    names = ["_" for each in arguments.posonlyargs if each.arg != "self"]
    names += [each.arg for each in arguments.args if each.arg != "self"]
    required = len(names) - len(arguments.defaults)
    names[required:] = [name + "=" for name in names[required:]]
    keywords = [
        each.arg + ("=" if default else "")
        for each, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
    ]
    return ", ".join(names + (["*", *keywords] if keywords else []))


def overloads(function):
    if hasattr(function, "__nb_signature__"):
        return [parameters(re.sub(r"\\=?\d+", "0", each[0])) for each in function.__nb_signature__]
    if not inspect.isfunction(function) and not inspect.ismethod(function):
        return []
    bare = [
        each.replace(annotation=each.empty, default=each.empty if each.default is each.empty else 0)
        for each in inspect.signature(function).parameters.values()
    ]
    return [parameters(f"def f{inspect.Signature(bare)}")]


def members(kind):
    own = [name for base in kind.__mro__ if base.__module__.startswith("drrkit") for name in vars(base)]
    fields = [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    return sorted({name for name in own + fields if not name.startswith("_") or name in OPERATORS})


def python_names(instances):
    """Each name with its overloads. `instances` show the attributes that a constructor sets."""
    found = {}
    for module in map(importlib.import_module, ("drrkit", "drrkit.torch")):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            found[path] = overloads(value)
            if not inspect.isclass(value):
                continue
            found |= {f"{path}.{each}": overloads(getattr(value, each, None)) for each in members(value)}
            for instance in (each for each in instances if type(each) is value):
                attributes = getattr(instance, "__dict__", {})
                found |= {f"{path}.{each}": [] for each in attributes if not each.startswith("_")}
    # Read as text, since Ray may not be installed.
    for node in ast.parse((Path(drrkit.__file__).parent / "ray.py").read_text()).body:
        if isinstance(node, ast.FunctionDef) and node.name == "run_batch":
            found["drrkit.ray.run_batch"] = [parameters(f"def f({ast.unparse(node.args)})")]
    return found


def flags():
    found = {}
    for command in COMMANDS:
        text = subprocess.check_output([PROGRAM, *command.split(), "--help"], text=True)
        starts = re.findall(r"^ {2,10}(-[\w-]+(?:, *-[\w-]+)*)", text, re.MULTILINE)
        found[f"drrkit {command}".strip()] = sorted(re.findall(r"-[\w-]+", " ".join(starts)))
    return found


def job_keys():
    """As the refusal of an unknown key lists them."""
    found = {}
    for section in ["top level", *SECTIONS]:
        unknown = {"qq": 1} if section == "top level" else {section: {"qq": 1}}
        try:
            drrkit.Job(json.dumps({"volumes": "a.nii", "views": 1} | unknown))
        except drrkit.InvalidArgument as error:
            found[section] = sorted(str(error).split("The keys there are ")[1].split(", "))
    return found
