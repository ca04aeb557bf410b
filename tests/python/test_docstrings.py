"""Every public name explains itself, and the examples in those explanations run."""

import ast
import dataclasses
import doctest
import importlib
import importlib.util
import inspect
import itertools
import re

import pytest

import drrkit
import drrkit.torch

MAIN_NAMES = [
    "CArm",
    "Camera",
    "DeformationModel",
    "Job",
    "Physics",
    "Pose",
    "Projector",
    "Registrar",
    "Scene",
    "Simulator",
    "Spectrum",
    "Volume",
    "project",
    "read_volume",
    "register",
    "render",
    "run_batch",
    "show",
    "torch.Projector",
    "torch.Simulator",
    "torch.TrainingPairs",
    "torch.project",
]
MODULES = [drrkit, drrkit.torch]
if importlib.util.find_spec("ray"):
    MODULES.append(importlib.import_module("drrkit.ray"))


def own_text(value):
    """Its docstring, without the signature that nanobind puts there, or what a class would inherit."""
    function = getattr(value, "fget", None) or getattr(value, "__func__", value)
    if hasattr(function, "__nb_signature__"):
        return "\n\n".join(text for _, text, *_ in function.__nb_signature__ if text)
    text = inspect.cleandoc(value.__doc__ or "")
    is_generated = dataclasses.is_dataclass(value) and text.startswith(f"{value.__name__}(")
    return "" if is_generated else text


def section(text, title):
    """The entries under a Google-style heading, by name."""
    body = re.search(rf"^{title}:\n((?: .*\n?)+)", text, re.MULTILINE)
    entries = re.findall(r"^ {4}(\w[\w, ]*): (.+)", body[1] if body else "", re.MULTILINE)
    return {name: meaning for names, meaning in entries for name in names.split(", ")}


def constant_text(module, name):
    """A number has no docstring at run time, so Sphinx reads the string that follows its assignment."""
    body = ast.parse(inspect.getsource(module)).body
    for node, following in itertools.pairwise(body):
        if isinstance(node, ast.AnnAssign) and node.target.id == name and isinstance(following, ast.Expr):
            return following.value.value
    return ""


def member_texts(kind):
    texts = {}
    for base in reversed([each for each in kind.__mro__ if each.__module__.startswith("drrkit")]):
        attributes = section(own_text(base), "Attributes")
        fields = list(inspect.get_annotations(base)) if dataclasses.is_dataclass(base) else []
        for name in [*vars(base), *fields]:
            value = vars(base).get(name)
            is_code = callable(value) or isinstance(value, property | staticmethod | classmethod)
            texts[name] = own_text(value) if is_code else attributes.get(name, "")
    return {name: text for name, text in texts.items() if not name.startswith("_")}


def public_names():
    for module in MODULES:
        for name in module.__all__:
            yield module, name, getattr(module, name)


def public_texts():
    texts = {}
    for module, name, value in public_names():
        path = f"{module.__name__}.{name}"
        texts[path] = own_text(value) if callable(value) else constant_text(module, name)
        if inspect.isclass(value):
            texts |= {f"{path}.{member}": text for member, text in member_texts(value).items()}
    return texts


def parameters(function):
    """Its parameters' names, over all overloads."""
    if not hasattr(function, "__nb_signature__"):
        return set(inspect.signature(function).parameters) - {"self"}
    return {name for each in function.__nb_signature__ for name in re.findall(r"(\w+): ", each[0])}


TEXTS = public_texts()
EXAMPLES = [path for path, text in TEXTS.items() if ">>>" in text]
CLASSES = [value for _, _, value in public_names() if inspect.isclass(value)]


def test_every_public_name_and_member_has_a_docstring():
    assert {"drrkit.Camera.K", "drrkit.Projector.quality", "drrkit.torch.Pairs.images"} <= TEXTS.keys()
    assert [path for path, text in TEXTS.items() if not text.strip()] == []


def test_every_constructor_explains_its_arguments():
    # Only drrkit makes these. Any arguments that they take are their attributes.
    results = drrkit.BatchSummary, drrkit.BodyFit, drrkit.Registration, drrkit.Rival
    unexplained = [
        f"{kind.__name__}({name})"
        for kind in CLASSES
        if "__init__" in vars(kind) and kind not in results and not dataclasses.is_dataclass(kind)
        for name in parameters(kind.__init__) ^ section(own_text(kind), "Args").keys()
    ]
    assert unexplained == []


def test_no_bound_parameter_lacks_a_name():
    functions = {name: value for _, name, value in public_names()}
    for kind in CLASSES:
        members = [name for name in vars(kind) if name == "__init__" or not name.startswith("_")]
        functions |= {f"{kind.__name__}.{name}": vars(kind)[name] for name in members}
    bound = {name: each for name, each in functions.items() if hasattr(each, "__nb_signature__")}
    unnamed = [name for name, each in bound.items() if parameters(each) & {"arg", "arg0"}]
    assert bound and unnamed == []


def test_the_main_names_have_an_example():
    assert [name for name in MAIN_NAMES if "\nExample:\n    >>>" not in TEXTS[f"drrkit.{name}"]] == []


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("path", EXAMPLES)
def test_an_example_runs_by_itself(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    example = doctest.DocTestParser().get_doctest(TEXTS[path], {}, path, None, 0)
    report = []
    result = doctest.DocTestRunner(verbose=False).run(example, out=report.append)
    assert result.attempted and not result.failed, "".join(report)
