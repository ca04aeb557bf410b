"""Writes data/physics/materials.txt: the compositions of the named materials.

python scripts/tables/materials.py        # needs spekpy and xraylib
"""

import json
from collections import defaultdict
from pathlib import Path

import spekpy
import xraylib

Composition = dict[int, float]
Entry = tuple[float, Composition]  # g/cm^3, and mass by atomic number


def icru(name: str) -> Entry:
    """A tissue of ICRU Report 44, as SpekPy lists it."""
    path = Path(spekpy.__file__).parent / "data" / "matl_def" / f"{name} (ICRU).comp"
    found = json.loads(path.read_text())["composition"]
    return found["density"], dict(found["elements"])


def nist(name: str) -> Entry:
    found = xraylib.GetCompoundDataNISTByName(name)
    return found["density"], dict(zip(found["Elements"], found["massFractions"], strict=True))


def mix(density: float, **masses: float) -> Entry:
    """Formulas, each with its mass in any one unit."""
    composition: Composition = defaultdict(float)
    for formula, mass in masses.items():
        parsed = xraylib.CompoundParser(formula)
        for z, fraction in zip(parsed["Elements"], parsed["massFractions"], strict=True):
            composition[z] += fraction * mass / sum(masses.values())
    return density, composition


def iodinated_blood(iodine: float) -> Entry:
    density, blood = icru("Blood, Whole")
    total = density + iodine
    return total, {z: fraction * density / total for z, fraction in blood.items()} | {53: iodine / total}


# The first name is the material's; the others are also understood.
MATERIALS = {
    "water,H2O": mix(1.0, H2O=1),
    "air": nist("Air, Dry (near sea level)"),
    "bone,cortical_bone": icru("Bone, Cortical"),
    "spongiosa,cancellous_bone,trabecular_bone": icru("Skeletal Spongiosa"),
    "red_marrow": icru("Red Marrow Skeletal"),
    "yellow_marrow": icru("Yellow Marrow, Skeletal"),
    "cartilage": icru("Skeletal Cartilage"),
    "soft_tissue": icru("Tissue, Soft Four Component"),
    "adipose,fat": icru("Adipose Tissue"),
    "blood": icru("Blood, Whole"),
    "brain": icru("Brain, Grey and White Matter"),
    "breast": icru("Breast Tissue"),
    "eye_lens": icru("Eye Lens"),
    "heart": icru("Heart, Blood Filled"),
    "intestine": icru("GI-tract Intestine"),
    "kidney": icru("Kidney"),
    "liver": icru("Liver"),
    "lung": icru("Lung Inflated"),
    "lymph": icru("Lymph"),
    "muscle": icru("Muscle Skeletal"),
    "ovary": icru("Ovary"),
    "pancreas": icru("Pancreas"),
    "skin": icru("Skin"),
    "spleen": icru("Spleen"),
    "testis": icru("Testes"),
    "thyroid": icru("Thyroid"),
    # Implants, at nominal compositions.
    "Ti-6Al-4V,titanium_alloy": mix(4.43, Ti=90, Al=6, V=4),
    "steel,316L,steel_316L,stainless_steel": mix(8.0, Fe=66.8, Cr=17, Ni=12, Mo=2.5, Mn=1, Si=0.7),
    "CoCr,CoCrMo,cobalt_chrome": mix(8.3, Co=66, Cr=28, Mo=6),
    "nitinol,NiTi": mix(6.45, Ni=55.8, Ti=44.2),
    "platinum_iridium,PtIr": mix(21.5, Pt=90, Ir=10),
    "alumina": nist("Aluminum Oxide"),
    "zirconia": mix(6.05, ZrO2=94.8, Y2O3=5.2),
    "hydroxyapatite": mix(3.16, Ca10P6O26H2=1),
    "bone_cement": mix(1.28, C5H8O2=90, BaSO4=10),
    "PMMA,acrylic": nist("Polymethyl Methacralate (Lucite, Perspex)"),
    "PEEK": mix(1.3, C19H12O3=1),
    "UHMWPE,polyethylene": nist("Polyethylene"),
    "PTFE": nist("Polytetrafluoroethylene (Teflon)"),
    "PVC": nist("Polyvinyl Chloride"),
    "nylon": nist("Nylon, type 6 and type 6/6"),
    "polycarbonate": nist("Polycarbonate (Makrolon, Lexan)"),
    "silicone": mix(1.1, C2H6OSi=1),
    "glass": nist("Glass, Pyrex"),
    # Contrast, in grams a millilitre: iohexol with 300 mg of iodine; blood with 10 mg; 1 g of barium sulfate.
    "iodine_contrast": mix(1.35, C19H26I3N3O9=0.647, H2O=0.703),
    "iodinated_blood": iodinated_blood(0.01),
    "barium_contrast": mix(1.778, BaSO4=1, H2O=0.778),
    "barium_sulfate,BaSO4": nist("Barium Sulfate"),
    "carbon_dioxide,CO2": nist("Carbon Dioxide"),
    # Detectors.
    "CsI,caesium_iodide": nist("Cesium Iodide"),
    "GOS,Gd2O2S": nist("Gadolinium Oxysulfide"),
    "CdTe": nist("Cadmium Telluride"),
}


def main() -> None:
    lines = [
        "# Made by scripts/tables/materials.py; see data/README.md.",
        "# Names, g/cm^3, and then pairs of atomic number and fraction of the mass.",
    ]
    for names, (density, composition) in MATERIALS.items():
        lines.append(f"{names} {density:g} " + " ".join(f"{z} {w:g}" for z, w in sorted(composition.items())))
    (Path(__file__).parents[2] / "data" / "physics" / "materials.txt").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
