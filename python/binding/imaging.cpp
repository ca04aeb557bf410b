// Presets, the patient, and the display by itself.
#include "drrkit/geometry/patient.hpp"
#include "drrkit/registration/registrar.hpp"
#include "drrkit/renderer/preset.hpp"
#include "python/binding/arrays.hpp"

namespace drrkit::python {
namespace {

constexpr const char* kPresetDoc =
    R"doc(A geometry, a beam, a detector and a display that make a typical picture of a CT.

Args:
    name: "chest" for an upright radiograph at 120 kVp, or "c-arm" for a frame of fluoroscopy at 80 kVp
        in a round field.)doc";

constexpr const char* kPresetCameraDoc =
    R"doc(The preset's camera, aimed at the centre of `ct`.

Args:
    ct: the volume. The distances grow where it needs the room.
    primary: degrees from the named view, as in `CArm.view`.
    secondary: degrees from the named view, with the detector towards the head.
    view: "ap", "pa" or "lateral".)doc";

constexpr const char* kApplyDisplayDoc =
    R"doc(Processes an image of line integrals into greys, as an X-ray machine does.

Args:
    image: line integrals [H, W], simulated or from `read_xray`.
    display: a Display, or the style "radiograph" or "fluoroscopy".
    field: [H, W], true at the pixels that the window comes from. By default a collimator or a round
        field is found and left out.

Returns:
    Greys from 0 to 1, as float32 [H, W].)doc";

/// A preset that can be pickled by its name.
struct NamedPreset : Preset {
  explicit NamedPreset(std::string given) : Preset(named(given)), name(std::move(given)) {}
  std::string name;
};

void bind_preset(nb::module_& module) {
  nb::class_<NamedPreset> preset(module, "Preset", kPresetDoc);
  preset.def(nb::init<std::string>(), "name"_a)
      .def_prop_ro(
          "physics", [](const NamedPreset& p) { return p.physics; },
          "The preset's beam, detector and display. Change a part of it with `Physics.replace`.")
      .def(
          "camera",
          [](const NamedPreset& p, const Volume& ct, double primary, double secondary,
             std::string_view name) {
            const View view = parse_view(name);
            return p.arm(ct.grid(), view, primary, secondary).camera(view, primary, secondary);
          },
          "ct"_a, "primary"_a = 0, "secondary"_a = 0, "view"_a = "pa", kPresetCameraDoc)
      .def(
          "body",
          [](const NamedPreset& p, const Volume& ct, const std::optional<Labels>& labels) {
            Body body = p.body(ct);
            body.labels = labels;
            return body;
          },
          "ct"_a, "labels"_a = nb::none(), WithoutGil(),
          "A Body of `ct` and its `labels`, without the table and with its ends extended.")
      .def("__repr__", [](const NamedPreset& p) { return message("Preset('", p.name, "')"); });
  pickle_as_call(preset, [](const NamedPreset& p) { return nb::make_tuple(p.name); });
}

NumpyArray<float> display_image(const ArrayLike<float>& pixels, const DisplayLike& display,
                                const std::optional<ArrayLike<float>>& field) {
  const Image image = image_of(pixels);
  std::optional<Image> open = field ? std::optional(image_of(*field)) : std::nullopt;
  Image greys;
  {
    const nb::gil_scoped_release unlocked;
    greys = apply_display(image, display_of(display), open ? *open : find_field(image));
  }
  return to_numpy(std::move(greys));
}

/// With a gradient of the greys, `result` is that of the images.
void display_arrays(const Borrowed& images, const MaybeBorrowed& field, const BorrowedSettings& settings,
                    const DisplayLike& display, const MaybeBorrowed& by_greys, const Borrowed& result,
                    const Borrowed& workspace, std::uintptr_t stream) {
  const DisplayInputs inputs{images.array(), array_of(field), arrays_of(settings)};
  if (by_greys)
    return display_backward(inputs, display_of(display), by_greys->array(), result.array(), workspace.array(),
                            stream_of(stream));
  apply_display(inputs, display_of(display), result.array(), workspace.array(), stream_of(stream));
}

}  // namespace

void bind_imaging(nb::module_& module) {
  bind_preset(module);
  module.def("remove_table", remove_table, "volume"_a, WithoutGil(),
             "The volume with air in place of the table, its mattress and blankets. Arms stay.");
  module.def("smooth_slices", smooth_slices, "volume"_a, WithoutGil(),
             "The volume with each thick slice divided in two to four by cubic interpolation, over the same "
             "extent. One whose voxels are nearly cubes comes back as it is.");
  module.def("apply_display", display_image, "image"_a, "display"_a = "radiograph", "field"_a = nb::none(),
             kApplyDisplayDoc);
  module.def("display_arrays", display_arrays, "images"_a, "field"_a.none(), "settings"_a, "display"_a,
             "dL_dgreys"_a.none(), "result"_a, "workspace"_a, "stream"_a, WithoutGil());
  module.def(
      "display_workspace_bytes",
      [](int views, int width, int height, int bits) {
        return display_workspace_bytes(views, width, height, {Scalar::floating, bits});
      },
      "views"_a, "width"_a, "height"_a, "bits"_a);
}

}  // namespace drrkit::python
