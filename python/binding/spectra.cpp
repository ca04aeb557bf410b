// Materials and spectra.
#include "jobs/common/beam.hpp"
#include "python/binding/binding.hpp"

namespace drrkit::python {
namespace {

constexpr const char* kMaterialDoc =
    R"doc(A substance: its elements by mass, and its density.

Make one from `text`, or from the other three arguments. Wherever a Material is taken, its text will do.

Args:
    text: one of `names()`; an element, such as "Ti" or "iodine"; or a formula with its density in
        g/cm^3, such as "CaCO3@2.71". A density after a name replaces its own, and "blood+iodine@0.01"
        adds 10 mg of iodine to each millilitre.
    name: what to call it.
    composition: pairs of an atomic number and its fraction of the mass. They are scaled to add up to 1.
    density: in g/cm^3.)doc";

constexpr const char* kSpectrumDoc =
    R"doc(The photons of an X-ray beam, by energy.

Args:
    energies: [E], in keV.
    photons: [E], the relative number at each energy. They are scaled to add up to 1.

Example:
    >>> import drrkit
    >>> beam = drrkit.Spectrum.tube(90, ["Al:3"])
    >>> beam.filtered("Cu:0.1").mean_energy > beam.mean_energy
    True)doc";

constexpr const char* kTubeDoc =
    R"doc(The spectrum of a tungsten tube.

Args:
    kvp: the peak voltage, from 40 to 150 kV.
    filters: the total filtration, each sheet as a material and its mm, such as `["Al:3", "Cu:0.1"]`. By
        default it is "Al:2.5".
    anode_angle: in degrees.)doc";

void bind_material(nb::module_& module) {
  nb::class_<Material> material(module, "Material", kMaterialDoc);
  material
      .def(
          "__init__",
          [](Material* self, std::string_view text) { new (self) Material(Material::parse(text)); }, "text"_a)
      .def(nb::init<std::string, Material::Composition, double>(), "name"_a, "composition"_a, "density"_a)
      .def_static(
          "mixture",
          [](const std::vector<std::pair<MaterialLike, double>>& parts, double density) {
            std::vector<std::pair<Material, double>> parsed;
            parsed.reserve(parts.size());
            for (const auto& [part, fraction] : parts) parsed.emplace_back(material_of(part), fraction);
            return Material::mixture(parsed, density);
          },
          "parts"_a, "density"_a,
          "A mixture of `density` g/cm^3, whose `parts` are pairs of a material and its fraction of the "
          "mass.")
      .def_static("names", &Material::names,
                  "The names of the built-in tissues, implant materials and contrast agents.")
      .def_prop_ro("name", &Material::name, "The material's name.")
      .def_prop_ro("composition", &Material::composition,
                   "The elements, as pairs of an atomic number and its fraction of the mass.")
      .def_prop_ro("density", &Material::density, "The density, in g/cm^3.")
      .def("attenuation", &Material::attenuation, "kev"_a,
           "The linear attenuation coefficient per mm, with coherent scattering, at an energy from 1 to 500 "
           "keV.")
      .def("__repr__",
           [](const Material& m) { return message("<Material ", m.name(), ", ", m.density(), " g/cm^3>"); });
  compare_as_value(material);
  pickle_as_call(material,
                 [](const Material& m) { return nb::make_tuple(m.name(), m.composition(), m.density()); });
}

void bind_spectrum(nb::module_& module) {
  nb::class_<Spectrum> spectrum(module, "Spectrum", kSpectrumDoc);
  spectrum.def(nb::init<std::vector<double>, std::vector<double>>(), "energies"_a, "photons"_a)
      .def_static("monochromatic", &Spectrum::monochromatic, "kev"_a,
                  "A beam of one energy, from 1 to 500 keV.")
      .def_static(
          "tube",
          [](double kvp, const std::optional<OneOrMore>& filters, double angle) {
            Beam beam{.kvp = kvp, .anode_angle = angle};
            if (filters) beam.filters = parse_filters(as_list(*filters));
            return make_spectrum(beam);
          },
          "kvp"_a, "filters"_a = nb::none(), "anode_angle"_a = Spectrum::kAnodeAngle, kTubeDoc)
      .def(
          "filtered",
          [](const Spectrum& s, std::string_view filter) { return s.filtered(Filter::parse(filter)); },
          "filter"_a, "The spectrum behind one more sheet, given as a material and its mm, such as `Cu:0.1`.")
      .def_prop_ro("energies", &Spectrum::energies, "The energies in keV, in rising order.")
      .def_prop_ro("photons", &Spectrum::photons,
                   "The fraction of the photons at each of the `energies`. They add up to 1.")
      .def_prop_ro("mean_energy", &Spectrum::mean_energy, "The photons' mean energy, in keV.")
      .def(
          "half_value_layer",
          [](const Spectrum& s, const MaterialLike& m) { return s.half_value_layer(material_of(m)); },
          "material"_a = "Al", "The mm of `material` that halve the beam's air kerma.")
      .def("__repr__", [](const Spectrum& s) {
        return message("<Spectrum to ", s.energies().back(), " keV, mean ", s.mean_energy(), ">");
      });
  compare_as_value(spectrum);
  pickle_as_call(spectrum, [](const Spectrum& s) { return nb::make_tuple(s.energies(), s.photons()); });
  module.def(
      "read_spectrum", [](const std::filesystem::path& path) { return make_spectrum({.spectrum = path}); },
      "path"_a,
      "Reads a Spectrum from a table of energies and the photons at each, or from SpekPy's export. Energies "
      "are keV unless the heading says eV or MeV.");
}

}  // namespace

void bind_spectra(nb::module_& module) {
  bind_material(module);
  bind_spectrum(module);
}

}  // namespace drrkit::python
