"""The `drrkit` command of an installed wheel."""

import os
import sys
from pathlib import Path


def main() -> None:
    os.execv(Path(__file__).parent / "bin" / "drrkit", ["drrkit", *sys.argv[1:]])
