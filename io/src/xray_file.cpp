// From a detector's or a viewer's values to the line integral.
#include <algorithm>
#include <cmath>

#include "drrkit/geometry/camera.hpp"
#include "drrkit/io/image_file.hpp"
#include "io/common/encoders.hpp"
#include "io/common/numbers.hpp"
#include "io/src/arrays/stored_array.hpp"
#include "io/src/frame_choice.hpp"
#include "io/src/pixel_encoding.hpp"

namespace drrkit::io {
namespace {

bool is_all_finite(const Image& image) {
  return std::ranges::all_of(image.pixels, [](float value) { return std::isfinite(value); });
}

/// A data set's PNG says what its greys stand for.
void read_range(const StoredArray& array, PixelEncoding& encoding) {
  const auto range = parse_numbers(array.field(kRangeKey), ' ');
  if (!range || range->size() != 2 || range->front() >= range->back() || array.type.bytes != 2) return;
  encoding.set_scale(range->front(), (range->back() - range->front()) / 65535);
}

PixelEncoding read_picture(const fs::path& path, const XrayOptions& options, LoadedXray& xray) {
  const StoredArray array = open_array(path);
  if (array.layers != 1 || (array.world_from_index && array.size[2] > 1))
    refuse("it is a volume, not an X-ray");
  if (array.size[0] <= 4 && array.size[2] > 4) refuse("its last axis holds colours; save one grey plane");
  xray.notes = array.notes;
  xray.frame_count = static_cast<int>(array.size[2]);
  xray.image = {static_cast<int>(array.size[0]), static_cast<int>(array.size[1]), {}};
  Camera::check_detector(xray.image.width, xray.image.height, 1);
  const std::size_t area = array.size[0] * array.size[1];
  const std::size_t first = area * choose_frame(options.frame, xray.frame_count, xray.notes);
  std::size_t at = 0;
  array.stream([&](std::span<float> piece) {
    const auto bound = [&](std::size_t index) {
      return piece.begin() + (std::clamp(index, at, at + piece.size()) - at);
    };
    xray.image.pixels.insert(xray.image.pixels.end(), bound(first), bound(first + area));
    at += piece.size();
  });
  if (!is_all_finite(xray.image)) {
    refuse("some of its pixels are NaN or infinite; replace them");
  }

  PixelEncoding encoding;
  encoding.is_float = array.type.kind == SampleType::Kind::floating;
  const auto [least, most] = std::ranges::minmax(xray.image.pixels);
  encoding.low = std::min(0.0F, least);
  // A 16-bit file seldom says how many of its bits the detector fills.
  encoding.high =
      encoding.is_float ? most : std::exp2(std::ceil(std::log2(std::max(most, 255.0F) + 1.0))) - 1;
  const bool is_known_bright = encoding.is_float || array.field(kBoneKey) == "bright";
  const bool is_integral =
      options.response ? options.response == Response::log && is_known_bright : is_known_bright;
  // Where white is zero, black is the type's highest value, and a viewer shows high values dark.
  const bool is_inverted = array.white_is_zero && array.type.kind == SampleType::Kind::unsigned_integer;
  if (is_inverted) encoding.high = std::exp2(8 * array.type.bytes) - 1;
  encoding.bone = options.bone.value_or(is_integral || is_inverted ? Bone::bright : Bone::dark);
  const bool shown_white = (encoding.bone == Bone::bright) != is_inverted;
  encoding.response = options.response.value_or(shown_white ? Response::log : Response::linear);
  if (array.calibration)
    warn(xray.notes, "ImageJ's calibration was not applied; for it, save it as 32-bit floats");
  if (!options.bone && !options.response) read_range(array, encoding);
  if (!is_known_bright && !options.bone) {
    warn(xray.notes, "guessed that ", describe_bone(encoding.bone),
         "; if it is white in a viewer, give --bone ", is_inverted ? "dark" : "bright");
  }
  if (encoding.is_float && most > 100 && !options.bone && !options.response) {
    warn(xray.notes, "it was taken as a line integral, but reaches ", most,
         "; for intensities, give --response linear");
  }
  return encoding;
}

/// The least attenuated value but for a thousandth of the pixels, which may be defects or burnt-in letters.
float guess_open_beam(const std::vector<float>& pixels, const PixelEncoding& encoding) {
  std::vector<float> sorted;
  for (std::size_t at = 0; at < pixels.size(); ++at) {
    if (encoding.padding.empty() || !encoding.padding[at]) sorted.push_back(pixels[at]);
  }
  const auto rank = static_cast<std::ptrdiff_t>(sorted.size() / 1000);
  const auto at = encoding.bone == Bone::bright ? sorted.begin() + rank : sorted.end() - 1 - rank;
  std::nth_element(sorted.begin(), at, sorted.end());
  return *at;
}

void to_line_integral(LoadedXray& xray, const PixelEncoding& encoding, const XrayOptions& options) {
  std::vector<float>& pixels = xray.image.pixels;
  const bool bright = encoding.bone == Bone::bright;
  const bool is_log = encoding.response == Response::log;
  double air = options.air.value_or(encoding.air.value_or(0));
  if (!options.air && !encoding.air && !(encoding.is_float && is_log && bright)) {
    air = guess_open_beam(pixels, encoding);
    inform(xray.notes, "guessed that the open beam has the value ", air, " (--air); it sets only an offset");
  }
  for (std::size_t at = 0; at < encoding.padding.size(); ++at) {
    if (encoding.padding[at]) pixels[at] = static_cast<float>(air);
  }
  if (is_log) {
    // Unless told, suppose that the logarithm of each count from 1 up fills the same range of integers.
    const double levels = encoding.high - encoding.low + 1;
    const double step =
        options.log_scale.value_or(encoding.step.value_or(encoding.is_float ? 1 : std::log(levels) / levels));
    if (!options.log_scale && !encoding.step && !encoding.is_float) {
      inform(xray.notes, "guessed a line integral of ", step, " for each step of the values (--log-scale)");
    }
    for (float& value : pixels) value = static_cast<float>(step * (bright ? value - air : air - value));
    return;
  }
  const auto intensity = [&](double value) {
    if (encoding.to_intensity) return (*encoding.to_intensity)(value);
    return (bright ? encoding.low + encoding.high - value : value) * encoding.slope + encoding.intercept;
  };
  const double open_beam = intensity(air);
  if (!(open_beam > 0)) refuse("its open beam has no intensity; is it blank, or is --bone or --air wrong?");
  // A pixel with no signal counts as half a step, so that it stays finite.
  const double least = std::min(open_beam, encoding.is_float ? 1e-12 * open_beam : 0.5 * encoding.slope);
  for (float& value : pixels)
    value = static_cast<float>(std::log(open_beam / std::max(intensity(value), least)));
}

}  // namespace
}  // namespace drrkit::io

namespace drrkit {

LoadedXray read_xray(const std::filesystem::path& path, const XrayOptions& options) {
  if (!std::isfinite(options.air.value_or(0))) io::refuse("--air must be finite");
  if (const double step = options.log_scale.value_or(1); !(step > 0 && std::isfinite(step))) {
    io::refuse("--log-scale must be positive and finite");
  }
  return io::reading(path, [&] {
    LoadedXray xray;
    const auto read = io::format_of(path) == io::Format::dicom ? io::read_dicom_xray : io::read_picture;
    io::to_line_integral(xray, read(path, options, xray), options);
    if (!io::is_all_finite(xray.image)) {
      io::refuse("its line integral is not finite; check its rescale tags, --air and --log-scale");
    }
    return xray;
  });
}

}  // namespace drrkit
