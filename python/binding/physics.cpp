#include "drrkit/renderer/physics.hpp"

#include "drrkit/io/spectrum_file.hpp"
#include "python/binding/binding.hpp"
#include "support/message.hpp"

namespace drrkit::python {
namespace {

std::vector<Filter> parse_filters(const OneOrMore& texts) {
  std::vector<Filter> filters;
  for (const std::string& text : as_list(texts)) filters.push_back(Filter::parse(text));
  return filters;
}

void bind_material(nb::module_& module) {
  nb::class_<Material> material(module, "Material", "A substance. Wherever one is taken, its name will do.");
  material
      .def(
          "__init__",
          [](Material* self, std::string_view text) { new (self) Material(Material::parse(text)); }, "text"_a,
          "One of `names()`, an element, or a formula with its density in g/cm^3, such as 'CaCO3@2.71'.")
      .def(nb::init<std::string, Material::Composition, double>(), "name"_a, "composition"_a, "density"_a)
      .def_static(
          "mixture",
          [](const std::vector<std::pair<MaterialLike, double>>& parts, double density) {
            std::vector<std::pair<Material, double>> parsed;
            parsed.reserve(parts.size());
            for (const auto& [part, fraction] : parts) parsed.emplace_back(material_of(part), fraction);
            return Material::mixture(parsed, density);
          },
          "parts"_a, "density"_a, "From pairs of a material and its fraction of the mass.")
      .def_static("names", &Material::names)
      .def_prop_ro("name", &Material::name)
      .def_prop_ro("composition", &Material::composition,
                   "Pairs of an atomic number and its fraction of the mass.")
      .def_prop_ro("density", &Material::density)
      .def("attenuation", &Material::attenuation, "kev"_a, "Per mm.")
      .def("__repr__",
           [](const Material& m) { return message("<Material ", m.name(), ", ", m.density(), " g/cm^3>"); });
  compare_as_value(material);
  pickle_as_call(material,
                 [](const Material& m) { return nb::make_tuple(m.name(), m.composition(), m.density()); });
}

void bind_spectrum(nb::module_& module) {
  nb::class_<Spectrum> spectrum(module, "Spectrum", "The relative number of photons at each energy, in keV.");
  spectrum.def(nb::init<std::vector<double>, std::vector<double>>(), "energies"_a, "photons"_a)
      .def_static("monochromatic", &Spectrum::monochromatic, "kev"_a)
      .def_static(
          "tube",
          [](double kvp, const std::optional<OneOrMore>& filters, double angle) {
            return Spectrum::tube(kvp, filters ? parse_filters(*filters) : Spectrum::usual_filters(), angle);
          },
          "kvp"_a, "filters"_a = nb::none(), "anode_angle"_a = Spectrum::kAnodeAngle,
          "A tungsten tube. `filters` is the total filtration, such as ['Al:3', 'Cu:0.1']; by default "
          "'Al:2.5'.")
      .def(
          "filtered",
          [](const Spectrum& s, std::string_view filter) { return s.filtered(Filter::parse(filter)); },
          "filter"_a)
      .def_prop_ro("energies", &Spectrum::energies)
      .def_prop_ro("photons", &Spectrum::photons)
      .def_prop_ro("mean_energy", &Spectrum::mean_energy)
      .def(
          "half_value_layer",
          [](const Spectrum& s, const MaterialLike& m) { return s.half_value_layer(material_of(m)); },
          "material"_a = "Al", "The millimetres that halve the air kerma.")
      .def("__repr__", [](const Spectrum& s) {
        return message("<Spectrum to ", s.energies().back(), " keV, mean ", s.mean_energy(), ">");
      });
  compare_as_value(spectrum);
  pickle_as_call(spectrum, [](const Spectrum& s) { return nb::make_tuple(s.energies(), s.photons()); });
  module.def(
      "read_spectrum",
      [](const std::filesystem::path& path) {
        const SpectrumTable table = read_spectrum(path);
        return Spectrum(table.energies, table.photons);
      },
      "path"_a, "Reads a table of energies in keV, and the photons at each.");
}

}  // namespace

void bind_physics(nb::module_& module) {
  bind_material(module);
  bind_spectrum(module);

  nb::class_<Detector> detector(module, "Detector",
                                "By default it absorbs every photon, and adds up their energy.");
  detector
      .def(nb::init<bool, std::optional<double>, double, double, std::array<double, 4>, bool, int>(),
           "photon_counting"_a = false, "csi"_a = nb::none(), "electronic_noise"_a = 0.0, "blur"_a = 0.0,
           "collimation"_a = std::array<double, 4>{}, "falloff"_a = false, "supersampling"_a = 1)
      .def_ro("photon_counting", &Detector::photon_counting)
      .def_ro("csi", &Detector::csi, "Millimetres of caesium iodide.")
      .def_ro("electronic_noise", &Detector::electronic_noise, "A standard deviation, in counts.")
      .def_ro("blur", &Detector::blur, "A standard deviation, in pixels.")
      .def_ro("collimation", &Detector::collimation,
              "The blades' reach from left, top, right and bottom, as fractions.")
      .def_ro("falloff", &Detector::falloff)
      .def_ro("supersampling", &Detector::supersampling, "Rays along each side of a pixel.");
  pickle_as_call(detector, [](const Detector& d) {
    return nb::make_tuple(d.photon_counting, d.csi, d.electronic_noise, d.blur, d.collimation, d.falloff,
                          d.supersampling);
  });

  nb::class_<Physics> physics(module, "Physics", "All that lies between path lengths and an image.");
  physics
      .def(
          "__init__",
          [](Physics* self, const std::optional<std::variant<Spectrum, std::vector<Spectrum>>>& spectra,
             std::optional<double> photons, const std::optional<Detector>& chosen, bool scatter,
             double grid_factor, std::string_view signal) {
            Physics made{.photons = photons,
                         .detector = chosen.value_or(Detector{}),
                         .scatter = scatter,
                         .grid_factor = grid_factor,
                         .signal = parse_signal(signal)};
            if (spectra)
              made.spectra =
                  spectra->index() == 0 ? std::vector{std::get<0>(*spectra)} : std::get<1>(*spectra);
            check_physics(made);
            new (self) Physics(std::move(made));
          },
          "spectra"_a = nb::none(), "photons"_a = nb::none(), "detector"_a = nb::none(), "scatter"_a = false,
          "grid_factor"_a = 1.0, "signal"_a = "line_integral")
      .def_ro("spectra", &Physics::spectra, "Each view chooses one; by default the first.")
      .def_ro("photons", &Physics::photons, "The mean count in the open central pixel. It turns noise on.")
      .def_ro("detector", &Physics::detector)
      .def_ro("scatter", &Physics::scatter)
      .def_ro("grid_factor", &Physics::grid_factor)
      .def_prop_ro(
          "signal", [](const Physics& p) { return to_string(p.signal); },
          "line_integral, transmission or counts.");
  pickle_as_call(physics, [](const Physics& p) {
    return nb::make_tuple(p.spectra, p.photons, p.detector, p.scatter, p.grid_factor, to_string(p.signal));
  });
}

}  // namespace drrkit::python
