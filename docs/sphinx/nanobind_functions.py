"""Makes autodoc take nanobind's functions for functions. It would list them as values, with no text."""

from typing import Any

from sphinx.application import Sphinx
from sphinx.util import inspect


def answer_for_nanobind(question: str, answer: bool) -> None:
    usual = getattr(inspect, question)
    setattr(
        inspect,
        question,
        lambda each: answer if type(each).__name__ in ("nb_func", "nb_method") else usual(each),
    )


def setup(app: Sphinx) -> dict[str, Any]:
    answer_for_nanobind("isfunction", True)
    answer_for_nanobind("isroutine", True)
    answer_for_nanobind("isattributedescriptor", False)
    return {"parallel_read_safe": True}
