#include "drrkit/renderer/physics.hpp"

#include "jobs/common/beam.hpp"
#include "python/binding/records.hpp"
#include "renderer/physics/settings.hpp"

namespace drrkit::python {
namespace {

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
            Beam beam{.kvp = kvp, .anode_angle = angle};
            if (filters) beam.filters = parse_filters(as_list(*filters));
            return make_spectrum(beam);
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
      "read_spectrum", [](const std::filesystem::path& path) { return make_spectrum({.spectrum = path}); },
      "path"_a, "Reads a table of energies in keV, and the photons at each.");
}

/// A setting's value as Python has it: an enumerator is its name.
template <typename Value>
using Keyword = std::conditional_t<std::is_enum_v<Value>, std::string_view, Value>;

template <typename Owner, typename Value>
Keyword<Value> value_of(const Owner& owner, const Setting<Owner, Value>& setting) {
  if constexpr (std::is_enum_v<Value>) {
    return to_string(owner.*setting.member);
  } else {
    return owner.*setting.member;
  }
}

template <typename Owner, typename Value>
void assign(Owner& owner, const Setting<Owner, Value>& setting, const Keyword<Value>& value) {
  if constexpr (std::is_enum_v<Value>) {
    parse_choice(value, owner.*setting.member);
  } else {
    owner.*setting.member = value;
  }
}

/// Gives the class the setting as an attribute, and returns its keyword for the constructor.
template <typename Owner, typename Value>
auto declare(nb::class_<Owner>& bound, const Setting<Owner, Value>& setting) {
  const auto getter = [&setting](const Owner& owner) { return value_of(owner, setting); };
  bound.def_prop_ro(setting.name, getter, message(setting.help, '.').c_str());
  return nb::arg(setting.name) = getter(Owner{});
}

/// A class that has nothing but settings.
template <typename Owner, typename... Values>
void bind_settings(nb::class_<Owner> bound, void (*check)(const Owner&),
                   const Setting<Owner, Values>&... settings) {
  const auto construct = [check, &settings...](Owner* self, Keyword<Values>... values) {
    Owner made;
    (assign(made, settings, values), ...);
    if (check != nullptr) check(made);
    new (self) Owner(made);
  };
  bound.def("__init__", construct, declare(bound, settings)...);
  add_keywords(bound, {settings.name...});
  pickle_as_call(bound,
                 [&settings...](const Owner& owner) { return nb::make_tuple(value_of(owner, settings)...); });
}

/// Its arguments are the spectra, the first setting, the detector, and then the other settings. The display
/// is a keyword only, so that a new setting moves no argument.
template <typename First, typename... Values>
void bind_physics_class(nb::module_& module, const Setting<Physics, First>& first,
                        const Setting<Physics, Values>&... rest) {
  using Spectra = std::variant<Spectrum, std::vector<Spectrum>>;
  nb::class_<Physics> bound(module, "Physics", "All that lies between path lengths and an image.");
  const auto construct = [&first, &rest...](Physics* self, const std::optional<Spectra>& spectra,
                                            Keyword<First> value, const std::optional<Detector>& detector,
                                            Keyword<Values>... values,
                                            const std::optional<DisplayLike>& display) {
    Physics made{.detector = detector.value_or(Detector{})};
    if (display) made.display = display_of(*display);
    if (spectra)
      made.spectra = spectra->index() == 0 ? std::vector{std::get<0>(*spectra)} : std::get<1>(*spectra);
    assign(made, first, value);
    (assign(made, rest, values), ...);
    check_physics(made);
    new (self) Physics(std::move(made));
  };
  bound
      .def("__init__", construct, "spectra"_a = nb::none(), declare(bound, first), "detector"_a = nb::none(),
           declare(bound, rest)..., nb::kw_only(), "display"_a = nb::none())
      .def_ro("spectra", &Physics::spectra, "Each view chooses one; by default the first.")
      .def_ro("detector", &Physics::detector)
      .def_ro("display", &Physics::display,
              "With one, the pixels are greys from 0 to 1. A style's name will do.")
      .def(
          "__reduce__",
          [&first, &rest...](nb::pointer_and_handle<Physics> self) {
            const Physics& p = *self.p;
            const nb::object make =
                nb::module_::import_("functools").attr("partial")(self.h.type(), "display"_a = p.display);
            return nb::make_tuple(
                p.display ? nb::handle(make) : self.h.type(),
                nb::make_tuple(p.spectra, value_of(p, first), p.detector, value_of(p, rest)...));
          },
          nb::sig("def __reduce__(self) -> tuple[typing.Any, ...]"));
  add_keywords(bound, {"spectra", first.name, "detector", rest.name..., "display"});
}

}  // namespace

void bind_physics(nb::module_& module) {
  bind_material(module);
  bind_spectrum(module);
  const nb::class_<Detector> detector(module, "Detector",
                                      "By default it absorbs every photon, and adds up their energy.");
  std::apply([&](const auto&... settings) { bind_settings<Detector>(detector, nullptr, settings...); },
             kDetectorSettings);
  const nb::class_<Display> display(module, "Display",
                                    "A machine's processing of line integrals into greys from 0 to 1.");
  std::apply([&](const auto&... settings) { bind_settings<Display>(display, check_display, settings...); },
             kDisplaySettings);
  std::apply([&](const auto&... settings) { bind_physics_class(module, settings...); }, kPhysicsSettings);
}

}  // namespace drrkit::python
