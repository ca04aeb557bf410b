"""Writes the page of job keys from their declarations. It is committed, so that a checkout has it to read."""

from pathlib import Path

from drrkit import _core

PAGE = Path(__file__).resolve().parents[1] / "reference/job-keys.md"
OPENING = """<!-- Written by docs/sphinx/job_keys.py from jobs/common/schema.hpp. Edit those. -->
# The keys of a job

These are all the keys that a [job file](../jobs.md) may have. A *range* is a number, or
[a way to draw one](../jobs.md#draw-a-setting-at-random). An option is off unless its entry says otherwise."""


def text() -> str:
    blocks = [OPENING]
    for name, about, keys in _core.job_keys():
        heading = name.capitalize() if " " in name else f"`{name}`" if name else "The top level"
        blocks += [f"## {heading}", about, "\n".join(f"- **`{key}`**: {meaning}" for key, meaning in keys)]
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE.write_text(text(), encoding="utf-8")
