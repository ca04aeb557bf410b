// From slices at any positions to a regular grid.
#include <algorithm>
#include <cmath>
#include <utility>

#include "drrkit/geometry/volume.hpp"
#include "geometry/common/angles.hpp"
#include "io/src/dicom/series.hpp"
#include "support/parallel.hpp"

namespace drrkit::io {
namespace {

/// The distance from each slice to the next, along their normal.
std::vector<double> steps_between(const std::vector<Slice>& slices) {
  std::vector<double> steps;
  for (std::size_t k = 1; k < slices.size(); ++k) {
    steps.push_back((slices[k].position - slices[k - 1].position).dot(slices[0].normal()));
  }
  return steps;
}

void sort_and_drop_duplicates(std::vector<Slice>& slices, const VolumeOptions& options, Notes& notes) {
  const Vector3D normal = slices[0].normal();
  std::ranges::stable_sort(slices, {}, [&](const Slice& slice) { return slice.height(normal); });
  std::vector<Slice> kept;
  std::vector<std::string> pairs;
  for (Slice& slice : slices) {
    if (kept.empty() || !kept.back().is_level_with(slice)) {
      kept.push_back(std::move(slice));
      continue;
    }
    pairs.push_back(message(kept.back().name, " and ", slice.name));
    if (slice.order < kept.back().order) kept.back() = std::move(slice);
  }
  slices = std::move(kept);
  if (pairs.empty()) return;
  const std::string cause = "two slices lie at one position: " + list_names(pairs, 3);
  if (!options.allow_duplicates) {
    refuse(cause, "; remove the copies or the other phase, or give --allow-duplicates to keep the earliest");
  }
  warn(notes, cause, "; the earliest was kept");
}

/// A step well over its neighbours is a gap, unless the slices are thick enough to cover it.
void check_gaps(const std::vector<Slice>& slices, const VolumeOptions& options, Notes& notes) {
  const std::vector<double> steps = steps_between(slices);
  std::vector<std::string> gaps;
  for (std::size_t k = 0; steps.size() > 1 && k < steps.size(); ++k) {
    const double usual = std::max({k > 0 ? steps[k - 1] : 0, k + 1 < steps.size() ? steps[k + 1] : 0,
                                   slices[k].thickness, slices[k + 1].thickness});
    if (steps[k] > 1.5 * usual) {
      gaps.push_back(message(steps[k], " mm between ", slices[k].name, " and ", slices[k + 1].name));
    }
  }
  if (gaps.empty()) return;
  const std::string cause = "slices are missing: " + list_names(gaps, 5);
  if (!options.allow_gaps) refuse(cause, "; copy the series again, or give --allow-gaps to interpolate");
  warn(notes, cause, "; they were interpolated");
}

Grid stack_grid(const std::vector<Slice>& slices, std::size_t count) {
  const Slice& first = slices[0];
  check_size({first.frame.width, first.frame.height, static_cast<std::int64_t>(count)});
  const Vector3D step_k = count > 1
                              ? (slices.back().position - first.position) / static_cast<double>(count - 1)
                              : first.normal() * (first.thickness > 0 ? first.thickness : 1);
  Eigen::Matrix4d affine = Eigen::Matrix4d::Identity();
  affine.topRows<3>() << first.step_i.eigen(), first.step_j.eigen(), step_k.eigen(), first.position.eigen();
  affine.array() += 0.0;  // no negative zeros
  return {{first.frame.width, first.frame.height, static_cast<int>(count)}, affine};
}

/// Whether slice k is plane k of the grid, within the rounding of its position's digits.
bool lie_on_grid(const std::vector<Slice>& slices, const Grid& grid) {
  const double along = std::clamp(0.1 / grid.spacing().z, 0.01, 0.17);
  for (std::size_t k = 0; k < slices.size(); ++k) {
    const Vector3D off = grid.to_index(slices[k].position) - Point3D{0, 0, static_cast<double>(k)};
    if (std::abs(off.z) > along || std::max(std::abs(off.x), std::abs(off.y)) > 0.25) return false;
  }
  return true;
}

/// Moves a plane's content by (di, dj) pixels, bilinearly, with air coming in.
std::vector<float> shifted(const std::vector<float>& plane, int width, int height, double di, double dj) {
  std::vector<float> result(plane.size());
  const auto at = [&](double i, double j) -> double {
    const bool inside = i >= 0 && i < width && j >= 0 && j < height;
    return inside ? plane[static_cast<std::size_t>(j * width + i)] : air_value(Unit::hounsfield);
  };
  const double whole_i = std::floor(-di);
  const double whole_j = std::floor(-dj);
  for (int j = 0; j < height; ++j) {
    for (int i = 0; i < width; ++i) {
      const auto row = [&](double y) {
        return std::lerp(at(i + whole_i, y), at(i + whole_i + 1, y), -di - whole_i);
      };
      result[static_cast<std::size_t>(j) * width + i] =
          static_cast<float>(std::lerp(row(j + whole_j), row(j + whole_j + 1), -dj - whole_j));
    }
  }
  return result;
}

/// Interpolates each plane of the grid between the slices on either side. A thread holds two slices at a
/// time.
void resample(const std::vector<Slice>& slices, const Grid& grid, std::span<float> values) {
  const int width = grid.size()[0];
  const int height = grid.size()[1];
  const std::size_t area = slices[0].frame.pixel_count();
  const auto decoded = [&](std::size_t s) {
    std::vector<float> plane(area);
    slices[s].read(plane);
    // Padding far below air would lower the tissue that it is interpolated with.
    for (float& value : plane) value = std::max(value, -1024.0F);
    const Point3D index = grid.to_index(slices[s].position);
    if (std::max(std::abs(index.x), std::abs(index.y)) < 0.02) return plane;
    return shifted(plane, width, height, index.x, index.y);
  };
  const std::size_t steps = slices.size() - 1;
  const auto plane_of = [&](std::size_t s) { return s == 0 ? 0 : grid.to_index(slices[s].position).z; };
  const std::size_t tasks = std::min<std::size_t>(steps, std::size_t{2} * thread_count());
  parallel_for(tasks, [&](std::size_t task) {
    std::vector<float> above = decoded(task * steps / tasks);
    for (std::size_t s = task * steps / tasks; s < (task + 1) * steps / tasks; ++s) {
      const std::vector<float> below = std::exchange(above, decoded(s + 1));
      const double from = plane_of(s);
      const double to = plane_of(s + 1);
      const int end =
          s + 1 == steps ? grid.size()[2] : std::min(grid.size()[2], static_cast<int>(std::ceil(to)));
      for (int k = std::max(0, static_cast<int>(std::ceil(from))); k < end; ++k) {
        const auto weight = static_cast<float>((k - from) / (to - from));
        float* plane = &values[k * area];
        for (std::size_t at = 0; at < area; ++at) plane[at] = below[at] + weight * (above[at] - below[at]);
      }
    }
  });
}

}  // namespace

PlacedValues stack_slices(std::vector<Slice> slices, const VolumeOptions& options, Notes notes) {
  sort_and_drop_duplicates(slices, options, notes);
  check_gaps(slices, options, notes);
  if (slices.size() == 1) warn(notes, "it is a single slice; are the others of its series elsewhere?");
  if (options.spacing) warn(notes, "--spacing was ignored, because the file gives its own");
  if (std::ranges::any_of(slices, &Slice::pads_above_air)) {
    inform(notes, "pixels with its ", tag::kPaddingValue, " became air");
  }
  Grid grid = stack_grid(slices, slices.size());
  const bool regular = lie_on_grid(slices, grid);
  if (!regular) {
    std::vector<double> steps = steps_between(slices);
    std::ranges::sort(steps);
    // The finest step keeps all detail; but one odd, tiny step must not multiply the volume's size.
    const double step = std::max(steps[0], std::min(1.0, steps[steps.size() / 10]));
    const double length = (slices.back().position - slices[0].position).dot(slices[0].normal());
    grid = stack_grid(slices, static_cast<std::size_t>(std::max(1.0, std::round(length / step))) + 1);
    warn(notes, "its ", slices.size(), " slices lie unevenly, with steps from ", steps[0], " to ",
         steps.back(), " mm; they were resampled by position to ", grid.size()[2], " even ones");
  }
  const Vector3D along = grid.to_world({0, 0, 1}) - grid.to_world({0, 0, 0});
  const double tilt = to_degrees(std::acos(std::min(1.0, along.normalized().dot(slices[0].normal()))));
  if (tilt > 0.05)
    inform(notes, "its slices are tilted by ", std::round(tilt * 10) / 10,
           " degrees, so its grid is sheared");

  reading(slices[0].frame.path, [&] { check_frame(slices[0].frame); });
  std::vector<float> values = reserve_floats(grid.voxel_count());
  values.resize(grid.voxel_count());
  if (regular) {
    const std::size_t area = slices[0].frame.pixel_count();
    parallel_for(slices.size(),
                 [&](std::size_t k) { slices[k].read(std::span(values).subspan(k * area, area)); });
  } else {
    resample(slices, grid, values);
  }
  const auto other_unit =
      std::ranges::find_if(slices, [](const Slice& slice) { return !slice.not_hu.empty(); });
  return {grid, std::move(values), std::move(notes), "",
          other_unit != slices.end() ? other_unit->not_hu : ""};
}

}  // namespace drrkit::io
