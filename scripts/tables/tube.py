"""Writes data/physics/tube.txt: unfiltered spectra of a tungsten tube, from SpekPy.

python scripts/tables/tube.py        # needs spekpy

Bremsstrahlung is divided by Kramers' law, (kVp - E) / E. What is left is smooth between the anode's own
absorption edges, so a few points on each of those bands serve for any voltage and angle. They crowd
towards the top, because Kramers' law fails in the last keV.
"""

from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

import numpy as np
import spekpy
from numpy.typing import NDArray
from scipy.interpolate import make_interp_spline

VOLTAGES = sorted([*range(40, 151, 5), 72])  # the K lines set in just below 70
ANGLES = [4, 6, 9, 13, 20, 30, 45]
BOUNDS = [3, 10.21, 11.54, 12.1, 69.525, 150]  # keV: tungsten's L and K edges
POINTS = [8, 2, 2, 20, 10]
BIN = 0.25
Array = NDArray[np.float64]


def continuum(kvp: float, energies: Array, fluence: Array) -> list[float]:
    remainder = np.log(np.maximum(fluence, 1e-30) * energies / (kvp - energies))
    values: list[float] = []
    for (low, high), points in zip(pairwise(BOUNDS), POINTS, strict=True):
        if low > kvp:
            values += [values[-1]] * points
            continue
        inside = (energies > low) & (energies < high)
        curve = make_interp_spline(np.log(energies[inside]), remainder[inside], k=1)
        top = min(high, kvp)
        values += list(curve(np.log(top) - np.linspace(1, 0, points) ** 2 * np.log(top / low)))
    return values


def row(values: Iterable[float], style: str = "g") -> str:
    return " ".join(format(value, style) for value in values)


def main() -> None:
    spectra = []
    for kvp in VOLTAGES:
        for angle in ANGLES:
            tube = spekpy.Spek(kvp=kvp, th=angle, dk=BIN)
            energies, total = tube.get_spectrum()
            _, brems = tube.set(char=False).get_spectrum()
            lines = {e: f * BIN / 1e6 for e, f in zip(energies, total - brems, strict=True) if f > 1e-3}
            spectra.append((continuum(kvp, energies, brems / 1e6), lines))
    line_energies = sorted({e for _, lines in spectra for e in lines if e > BOUNDS[0]})

    text = [
        f"# Made by scripts/tables/tube.py from SpekPy {spekpy.__version__}; see data/README.md.",
        "# Voltages in kV; anode angles in degrees; the bands' bounds in keV; the number of points in each",
        "# band; the characteristic lines in keV.",
        *(row(values) for values in (VOLTAGES, ANGLES, BOUNDS, POINTS, line_energies)),
        "# For each voltage, and within it each angle: ln(photons per keV * E / (kVp - E)) up each band, at",
        "# even steps of sqrt(ln(top / E)), the top being at most the voltage; then each line's photons.",
        *(f"{row(c, '.3f')} {row((ls.get(e, 0) for e in line_energies), '.4g')}" for c, ls in spectra),
    ]
    (Path(__file__).parents[2] / "data" / "physics" / "tube.txt").write_text("\n".join(text) + "\n")


if __name__ == "__main__":
    main()
