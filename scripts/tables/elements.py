"""Writes data/physics/elements.txt: each element's attenuation, from xraylib.

python scripts/tables/elements.py        # needs numpy and xraylib
"""

from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import numpy as np
import xraylib

NAMES = """hydrogen helium lithium beryllium boron carbon nitrogen oxygen fluorine neon sodium magnesium
aluminium silicon phosphorus sulfur chlorine argon potassium calcium scandium titanium vanadium chromium
manganese iron cobalt nickel copper zinc gallium germanium arsenic selenium bromine krypton rubidium strontium
yttrium zirconium niobium molybdenum technetium ruthenium rhodium palladium silver cadmium indium tin antimony
tellurium iodine xenon caesium barium lanthanum cerium praseodymium neodymium promethium samarium europium
gadolinium terbium dysprosium holmium erbium thulium ytterbium lutetium hafnium tantalum tungsten rhenium
osmium iridium platinum gold mercury thallium lead bismuth polonium astatine radon francium radium actinium
thorium protactinium uranium neptunium plutonium americium curium berkelium californium"""

LOWEST, HIGHEST = 1.0, 500.0
ANCHOR = 70.0  # the default energy is a knot, so that it has xraylib's own value
TOLERANCE = 3e-4
Curve = Callable[[float], float]


def edges(curve: Curve) -> list[float]:
    """The energies at which the curve jumps up, in keV."""
    grid = np.geomspace(LOWEST, HIGHEST, 6000)
    steps = np.diff(np.log([curve(e) for e in grid]))
    found = []
    for i in np.flatnonzero(steps > 1e-3):
        low, high = grid[i], grid[i + 1]
        middle = (curve(low) + curve(high)) / 2
        for _ in range(30):
            half = (low + high) / 2
            low, high = (half, high) if curve(half) < middle else (low, half)
        if curve(high * 1.0001) > 1.005 * curve(low / 1.0001):  # not just a steep rise
            found.append(float(high))
    return found


def knots(curve: Curve, low: float, high: float) -> list[tuple[float, float]]:
    """As few points as give the curve between two edges by straight lines on log-log axes."""
    inner = np.geomspace(low, high, 3 + int(250 * np.log(high / low)))[1:-1]
    energies = [low, *(float(f"{e:.4g}") for e in inner), high]
    # An edge in xraylib is a ramp, a fraction of an eV wide.
    values = [curve(e) for e in np.clip(energies, low * (1 + 2e-4 * (low != ANCHOR)), None)[:-1]]
    values.append(curve(high * (1 - 2e-4 * (high != ANCHOR))))
    x, y = np.log(energies), np.log(values)
    kept = [0]
    for end in range(2, len(x)):
        span = slice(kept[-1], end + 1)
        line = np.interp(x[span], x[[kept[-1], end]], y[[kept[-1], end]])
        if np.abs(line - y[span]).max() > TOLERANCE:
            kept.append(end - 1)
    return [(energies[i], values[i]) for i in [*kept, len(x) - 1]]


def tabulate(curve: Curve) -> str:
    points: list[tuple[float, float]] = []
    for low, high in pairwise(sorted([LOWEST, ANCHOR, HIGHEST, *edges(curve)])):
        points += knots(curve, low, high)[low == ANCHOR :]
    return " ".join(f"{energy:.6g} {value:.5g}" for energy, value in points)


def element(z: int, name: str) -> str:
    table = tabulate(lambda kev: xraylib.CS_Total(z, kev))
    symbol = xraylib.AtomicNumberToSymbol(z)
    return f"{symbol} {name} {xraylib.AtomicWeight(z):g} {xraylib.ElementDensity(z):g} {table}"


def main() -> None:
    lines = [
        f"# Made by scripts/tables/elements.py from xraylib {xraylib.__version__}; see data/README.md.",
        "# A line for each atomic number: symbol, name, atomic weight, g/cm^3, and then pairs of keV and",
        "# mass attenuation in cm^2/g, to be joined on log-log axes. An edge's energy stands twice.",
        *(element(z, name) for z, name in enumerate(NAMES.split(), 1)),
    ]
    (Path(__file__).parents[2] / "data" / "physics" / "elements.txt").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
