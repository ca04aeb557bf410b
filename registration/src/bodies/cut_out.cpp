#include "registration/src/bodies/cut_out.hpp"

#include <algorithm>
#include <numeric>

#include "drrkit/renderer/projector.hpp"

namespace drrkit::registration {
namespace {

/// A whole CT is cut at its two ends. A box is cut at this many faces or more.
constexpr int kCutFaces = 4;
/// A face is cut if most of it is denser than this share of water, as lung is.
constexpr double kLeastTissue = 0.08;
/// With less than this share of its mass above the faces' tissue, it is a plain block, and its faces are all
/// it has.
constexpr double kLeastStructure = 0.005;

float median_of_face(const Volume& volume, int axis, int place) {
  const std::array<int, 3>& size = volume.grid().size();
  std::vector<float> values;
  std::array<int, 3> at{};
  at[axis] = place;
  int &u = at[(axis + 1) % 3], &v = at[(axis + 2) % 3];
  for (v = 0; v < size[(axis + 2) % 3]; ++v) {
    for (u = 0; u < size[(axis + 1) % 3]; ++u) values.push_back(volume.at(at[0], at[1], at[2]));
  }
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace

std::optional<Volume> without_cut_faces(const Volume& volume) {
  const float air = air_value(volume.unit()), per_value = 1 / (water_value(volume.unit()) - air);
  std::vector<float> faces;  // relative to water
  for (int axis = 0; axis < 3; ++axis) {
    for (const int place : {0, volume.grid().size()[axis] - 1})
      faces.push_back((median_of_face(volume, axis, place) - air) * per_value);
  }
  std::ranges::sort(faces, std::greater{});
  if (faces[kCutFaces - 1] < kLeastTissue) return std::nullopt;
  std::vector<float> mu = attenuation(volume);
  const double whole = std::accumulate(mu.begin(), mu.end(), 0.0);
  // The densest face may lie in bone.
  const auto tissue = static_cast<float>(faces[1] * kWaterAttenuation);
  for (float& value : mu) value = std::max(value - tissue, 0.0F);
  if (std::accumulate(mu.begin(), mu.end(), 0.0) < kLeastStructure * whole) return std::nullopt;
  return Volume(volume.grid(), std::move(mu), Unit::attenuation);
}

}  // namespace drrkit::registration
