// The coefficients of distortion in OpenCV's calibrations. Scripts have no one name for them.
#include <nlohmann/json.hpp>

#include "io/src/cameras/pinhole.hpp"
#include "support/text.hpp"

namespace drrkit::io {
namespace {

/// In OpenCV's order.
constexpr std::array<std::string_view, 8> kCoefficientNames{"k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6"};

}  // namespace

std::vector<std::string> distortion_keys(const Json& json) {
  std::vector<std::string> keys;
  for (auto entry = json.begin(); entry != json.end(); ++entry) {
    const std::string key = lower(entry.key());
    const bool is_distortion = (key.starts_with("dist") && !key.starts_with("distance")) ||
                               key.ends_with("distortion") || key == "d" ||
                               std::ranges::count(kCoefficientNames, key) > 0;
    if (!is_distortion || !(entry->is_number() || entry->is_structured())) continue;  // a model's name, say
    if (std::ranges::any_of(numbers_at(json, entry.key()), [](double d) { return d != 0; }))
      keys.push_back(entry.key());
  }
  return keys;
}

std::vector<double> distortion_coefficients(const Json& json) {
  const std::vector<std::string> keys = distortion_keys(json);
  if (keys.empty()) return {};
  const std::string model = lower(text_at(json, "distortion_model", "opencv"));
  if (std::ranges::count(std::array{"opencv", "plumb_bob", "rational_polynomial", "radtan", "brown_conrady"},
                         model) == 0)
    refuse("its distortion_model is '", printable(model), "', and only OpenCV's polynomial is read");
  std::vector<double> coefficients(kCoefficientNames.size());
  for (const std::string& key : keys) {
    const auto* named = std::ranges::find(kCoefficientNames, lower(key));
    if (named != kCoefficientNames.end()) {
      coefficients[named - kCoefficientNames.begin()] = numbers_at(json, key, 1).front();
    } else if (keys.size() == 1 && !lower(key).ends_with("_distortion")) {
      return numbers_at(json, key);
    } else {
      refuse("'", printable(key),
             "' leaves the coefficients' order open; give one list, \"dist\": [k1, k2, p1, p2, k3]");
    }
  }
  return coefficients;
}

}  // namespace drrkit::io
