// A machine's own image processing, for simulated and for real X-rays.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "drrkit/api.hpp"
#include "drrkit/geometry/image.hpp"
#include "drrkit/renderer/array.hpp"

namespace drrkit {

enum class DisplayStyle {
  radiograph,   ///< bone is white
  fluoroscopy,  ///< bone is dark
};

/// The enumerator's name, and back. parse_display_style throws InvalidArgument for another name.
DRRKIT_API std::string_view to_string(DisplayStyle style);
DRRKIT_API DisplayStyle parse_display_style(std::string_view name);

/// It windows line integrals to the anatomy, raises faint detail at all scales, and applies a tone curve. The
/// window, gamma and invert then adjust those greys, in their order.
struct Display {
  DisplayStyle style = DisplayStyle::radiograph;
  /// Factors on the style's contrast equalisation, and on its edge enhancement. 0 turns one off.
  double detail = 1, edges = 1;
  /// The greys that become black and white.
  std::array<double, 2> window{0, 1};
  /// The power that each grey is raised to. Over 1 darkens.
  double gamma = 1;
  bool invert = false;
  /// Factors on the contrast of fine, middle and coarse detail, however strong it is.
  std::array<double, 3> bands{1, 1, 1};
  /// Density that is added before the tone curve, in widths of the window: from the left edge to the right,
  /// from the top to the bottom, and from the middle to the corners.
  std::array<double, 3> shading{};
  /// How far black borders reach in from {left, top, right, bottom}, as fractions of the image.
  std::array<double, 4> shutter{};

  bool shows_bone_white() const { return (style == DisplayStyle::radiograph) != invert; }
};

/// Greys from 0 to 1, for an image of line integrals. The window comes from the pixels where `field` is above
/// 0, or else from all.
DRRKIT_API Image apply_display(const Image& image, const Display& display = {},
                               const std::optional<Image>& field = std::nullopt);

/// Line integrals on any device, and what goes with them there.
struct DisplayInputs {
  Array images;                               ///< dense float32 or float64 [B, 1, H, W]
  std::optional<Array> field = std::nullopt;  ///< dense flags [B, 1, H, W]
  std::map<std::string, Array> settings{};    ///< by name, each view's own: [B], or [B, N] for N numbers
};

/// The same into `greys`, which is like the images. On a GPU this and the next only enqueue on `stream`.
DRRKIT_API void apply_display(const DisplayInputs& inputs, const Display& display, const Array& greys,
                              const Array& workspace, Stream stream = nullptr);

/// From a loss's gradient by the greys to that by the images. Both are like the images.
DRRKIT_API void display_backward(const DisplayInputs& inputs, const Display& display,
                                 const Array& grey_gradient, const Array& image_gradient,
                                 const Array& workspace, Stream stream = nullptr);

/// The size of the workspace of either: a dense array of any type, aligned to 8 bytes.
DRRKIT_API std::size_t display_workspace_bytes(int views, int width, int height,
                                               Scalar type = Scalar::of<float>());

}  // namespace drrkit
