"""Makes autodoc take nanobind's functions for functions. It would list them as values, with no text."""

import re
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


def as_users_write(text: str | None) -> str | None:
    return text and re.sub(r"\bself(, )?|\b(drrkit\._core|collections\.abc|numpy\.typing)\.", "", text)


def shorten_signature(*arguments: Any) -> tuple[str | None, str | None]:
    *_, signature, result = arguments
    return as_users_write(signature), as_users_write(result)


def setup(app: Sphinx) -> dict[str, Any]:
    app.setup_extension("sphinx.ext.autodoc")
    app.connect("autodoc-process-signature", shorten_signature)
    answer_for_nanobind("isfunction", True)
    answer_for_nanobind("isroutine", True)
    answer_for_nanobind("isattributedescriptor", False)
    return {"parallel_read_safe": True}
