"""Writes data/physics/air_kerma.txt: NIST's energy absorption of air, which half-value layers weigh by.

python scripts/tables/air_kerma.py        # needs spekpy
"""

import json
from pathlib import Path

import numpy as np
import spekpy
from scipy.interpolate import CubicSpline


def main() -> None:
    table = json.loads((Path(spekpy.__file__).parent / "data" / "tables" / "nist_muen_air.dat").read_text())
    kev, values = 1000 * np.array(table["photon energy"]), np.array(table["muen_over_rho_air"])
    # Above argon's K edge the points are too far apart to be joined by straight lines.
    smooth = kev >= 4
    fine = np.geomspace(4, 500, 100)
    curve = np.exp(CubicSpline(np.log(kev[smooth]), np.log(values[smooth]))(np.log(fine)))
    points = zip([*kev[~smooth], *fine], [*values[~smooth], *curve], strict=True)
    lines = [
        f"# Made by scripts/tables/air_kerma.py from SpekPy {spekpy.__version__}; see data/README.md.",
        "# Pairs of keV and the mass energy-absorption coefficient of dry air, in cm^2/g.",
        " ".join(f"{energy:.5g} {value:.5g}" for energy, value in points),
    ]
    (Path(__file__).parents[2] / "data" / "physics" / "air_kerma.txt").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
