// Physics, Detector and Display, whose keywords and help come from the declared settings.
#include "drrkit/renderer/physics.hpp"

#include "python/binding/reprs.hpp"
#include "renderer/physics/settings.hpp"
#include "support/setting_help.hpp"

namespace drrkit::python {
namespace {

constexpr const char* kDetectorSummary =
    R"doc(The detector and the shape of the field, as a part of the Physics.

By default it is ideal: it absorbs every photon, and adds up their energy.)doc";

constexpr const char* kDisplaySummary =
    R"doc(An X-ray machine's processing of line integrals into greys from 0 to 1.

It windows to the anatomy, raises faint detail and applies a tone curve. `window`, `gamma` and `invert` then
adjust those greys, in that order. Bone is white in a radiograph, and dark in fluoroscopy.)doc";

constexpr const char* kPhysicsSummary =
    R"doc(All that lies between path lengths and an image: beam, scatter, detector and display.

By default a pixel is the line integral -ln(I / I0) at 70 keV, without noise. A transmission is I / I0, and
counts are that times `photons`.)doc";

constexpr const char* kPhysicsExample = R"doc(Example:
    >>> import drrkit
    >>> beam = drrkit.Spectrum.tube(90)
    >>> physics = drrkit.Physics(beam, photons=5000, detector=drrkit.Detector(blur=0.5), scatter=True)
    >>> camera = drrkit.CArm(drrkit.Panel(32, 32, 16.0)).view("ap")
    >>> drrkit.render(drrkit.make_phantom(8).ct, camera, "cpu", physics=physics, seed=1).shape
    (32, 32))doc";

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

/// The settings' lines under "Args:" in a class's docstring.
template <typename... Settings>
std::string argument_lines(const Settings&... settings) {
  return (message("    ", settings.name, ": ", help_of(settings), '\n') + ...);
}

/// Gives the class the setting as an attribute, and returns its keyword for the constructor.
template <typename Owner, typename Value>
auto declare(nb::class_<Owner>& bound, const Setting<Owner, Value>& setting) {
  const auto getter = [&setting](const Owner& owner) { return value_of(owner, setting); };
  bound.def_prop_ro(setting.name, getter, help_of(setting).c_str());
  return nb::arg(setting.name) = getter(Owner{});
}

/// A class that has nothing but settings.
template <typename Owner, typename... Values>
void bind_settings(nb::module_& module, const char* name, const char* summary, void (*check)(const Owner&),
                   const Setting<Owner, Values>&... settings) {
  nb::class_<Owner> bound(module, name, message(summary, "\n\nArgs:\n", argument_lines(settings...)).c_str());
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
  const std::string doc = message(
      kPhysicsSummary, "\n\nArgs:\n",
      "    spectra: A Spectrum, or a list from which each view chooses. By default it is 70 keV alone.\n",
      argument_lines(first), "    detector: A Detector. By default it is ideal.\n", argument_lines(rest...),
      "    display: A Display or a style's name, which turns line integrals into greys from 0 to 1.\n\n",
      kPhysicsExample);
  nb::class_<Physics> bound(module, "Physics", doc.c_str());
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
      .def_ro("spectra", &Physics::spectra,
              "The list of spectra. Each view chooses one, by default the first.")
      .def_ro("detector", &Physics::detector, "The detector, and the shape of the field.")
      .def_ro("display", &Physics::display,
              "The Display that turns the pixels into greys from 0 to 1, or None.")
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
  std::apply(
      [&](const auto&... settings) {
        bind_settings<Detector>(module, "Detector", kDetectorSummary, nullptr, settings...);
      },
      kDetectorSettings);
  std::apply(
      [&](const auto&... settings) {
        bind_settings<Display>(module, "Display", kDisplaySummary, check_display, settings...);
      },
      kDisplaySettings);
  std::apply([&](const auto&... settings) { bind_physics_class(module, settings...); }, kPhysicsSettings);
}

}  // namespace drrkit::python
