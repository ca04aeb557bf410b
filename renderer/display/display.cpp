// The display by itself, for any image.
#include "drrkit/renderer/display.hpp"

#include "drrkit/geometry/camera.hpp"
#include "renderer/display/display_stage.hpp"
#include "renderer/physics/settings.hpp"
#include "renderer/rays/inputs.hpp"
#include "support/require.hpp"

namespace drrkit {
namespace {

template <typename T>
struct DisplayWorkspace {
  DisplayWorkspace(void* memory, const kernels::ImageBatch& size)
      : scratch(memory), record(scratch, size, true), backward(scratch, size, false) {}

  Scratch scratch;
  typename DisplayStage<T>::Buffers record, backward;
};

/// Without `by_greys` it writes the greys to `result`, and else the images' gradient.
template <typename T>
void run_display(const DisplayInputs& inputs, const Display& display, const Array* by_greys,
                 const Array& result, const Array& workspace, Stream stream) {
  const Array& images = inputs.images;
  const Device device = images.device();
  const kernels::ImageBatch size{static_cast<int>(images.size(0)), static_cast<int>(images.size(3)),
                                 static_cast<int>(images.size(2))};
  const auto dense = [&]<typename Value>(const char* name, const Array& array, Value) {
    check_dense(name, array, Scalar::of<Value>(), device, {size.count, 1, size.height, size.width});
    return array.data<Value>();
  };
  const T* values = dense("the images", images, T{});
  T* out = dense(by_greys != nullptr ? "the images' gradient" : "the greys", result, T{});
  const T* gradient = by_greys != nullptr ? dense("the greys' gradient", *by_greys, T{}) : nullptr;
  const kernels::FieldMask field{size,
                                 inputs.field ? dense("the field", *inputs.field, std::uint8_t{}) : nullptr};
  const VaryingSettings varying(display);
  const ViewSettings<T> settings(varying, inputs.settings, device, size.count);
  const std::size_t bytes = DisplayWorkspace<T>(nullptr, size).scratch.used();
  const DisplayWorkspace<T> space(check_scratch("the workspace", workspace, device, bytes), size);
  if (size.count == 0) return;

  const Queue queue(device, stream, values);
  const DisplayStage<T> stage(queue, settings, values, space.record);
  stage.forward(field, gradient != nullptr ? nullptr : out);
  if (gradient != nullptr) stage.backward({gradient, size.pixels(), 0, size.width, 1}, out, space.backward);
}

void run_display(const DisplayInputs& inputs, const Display& display, const Array* by_greys,
                 const Array& result, const Array& workspace, Stream stream) {
  check_display(display);
  const Array& images = inputs.images;
  require_that(images.rank() == 4 && images.size(1) == 1 && images.size(0) < 1 << 30,
               "the images must be [B, 1, H, W], but are ", images.describe());
  const auto side = [&](int axis) {
    return static_cast<int>(std::min<std::int64_t>(images.size(axis), 1 << 30));
  };
  Camera::check_detector(side(3), side(2), 1);
  const auto run = images.type() == Scalar::of<double>() ? run_display<double> : run_display<float>;
  run(inputs, display, by_greys, result, workspace, stream);
}

}  // namespace

Image apply_display(const Image& image, const Display& display, const std::optional<Image>& field) {
  Camera::check_detector(image.width, image.height, 1);
  const std::size_t pixels = static_cast<std::size_t>(image.width) * image.height;
  require_that(image.pixels.size() == pixels, "an image of ", image.width, "x", image.height, " cannot have ",
               image.pixels.size(), " pixels");
  require_that(std::ranges::all_of(image.pixels, [](float value) { return std::isfinite(value); }),
               "the image has pixels that are NaN or infinite; replace them");
  require_that(!field || (field->width == image.width && field->pixels.size() == pixels),
               "the field must have the image's size");
  const auto array_of = [&](const auto& values) {
    return Array(values.data(), {1, 1, image.height, image.width});
  };
  DisplayInputs inputs{array_of(image.pixels)};
  std::vector<std::uint8_t> flags;
  if (field) {
    for (const float value : field->pixels) flags.push_back(value > 0 ? 1 : 0);
    inputs.field = array_of(flags);
  }
  Image greys{image.width, image.height, std::vector<float>(pixels)};
  const std::vector<double> workspace(display_workspace_bytes(1, image.width, image.height) / sizeof(double));
  apply_display(inputs, display, array_of(greys.pixels), Array(workspace.data(), {std::ssize(workspace)}));
  return greys;
}

void apply_display(const DisplayInputs& inputs, const Display& display, const Array& greys,
                   const Array& workspace, Stream stream) {
  run_display(inputs, display, nullptr, greys, workspace, stream);
}

void display_backward(const DisplayInputs& inputs, const Display& display, const Array& grey_gradient,
                      const Array& image_gradient, const Array& workspace, Stream stream) {
  run_display(inputs, display, &grey_gradient, image_gradient, workspace, stream);
}

std::size_t display_workspace_bytes(int views, int width, int height, Scalar type) {
  Camera::check_detector(width, height, 1);
  const kernels::ImageBatch size{std::max(views, 0), width, height};
  return type == Scalar::of<double>() ? DisplayWorkspace<double>(nullptr, size).scratch.used()
                                      : DisplayWorkspace<float>(nullptr, size).scratch.used();
}

}  // namespace drrkit
