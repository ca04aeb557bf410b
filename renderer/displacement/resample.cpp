// Deformed volumes, labels and points, on the host.
#include <algorithm>
#include <cmath>

#include "geometry/common/runs.hpp"
#include "renderer/displacement/displacements.hpp"

namespace drrkit {
namespace {

using Place = kernels::Vec3<double>;

kernels::Vec3<int> sides_of(const Grid& grid) {
  return {grid.size()[0], grid.size()[1], grid.size()[2]};
}

kernels::Displacement<double, float> on_host(const DisplacementField& field) {
  return {field.values().data(), sides_of(field.grid()), inverse_of(placement_of<double>(field.grid()))};
}

/// Calls `visit(offset, place)` in parallel for each voxel whose content comes from a place within the grid.
template <typename Visit>
void for_sources(const Grid& grid, const DisplacementField& field, const Visit& visit) {
  const kernels::Displacement<double, float> displacement = on_host(field);
  const kernels::Affine<double> placement = placement_of<double>(grid), back = inverse_of(placement);
  const kernels::Displacement<double, float> box{nullptr, sides_of(grid), back};
  parallel_for(box.size.z, [&](int k) {
    for (int j = 0; j < box.size.y; ++j) {
      for (int i = 0; i < box.size.x; ++i) {
        const Place index = kernels::Vec3<int>{i, j, k}.as<double>();
        const Place source = index + back.linear * displacement.in_world(placement * index);
        if (box.covers(source)) visit(grid.offset(i, j, k), source);
      }
    }
  });
}

}  // namespace

Volume deform(const Volume& volume, const DisplacementField& field) {
  const Grid& grid = volume.grid();
  // As in rendering, nothing attenuates less than air, though a scanner's padding may lie far below it.
  std::vector<float> source(volume.voxels().begin(), volume.voxels().end());
  const float air = air_value(volume.unit());
  for (float& value : source) value = volume.unit() == Unit::hounsfield ? std::max(value, air) : value;
  std::vector<float> values(grid.voxel_count(), air);
  const kernels::Vec3<int> size = sides_of(grid);
  for_sources(grid, field, [&](std::size_t at, const Place& from) {
    Place slopes;
    values[at] = static_cast<float>(kernels::NodeCell<double>(size, from).sample(source.data(), slopes));
  });
  return {grid, std::move(values), volume.unit()};
}

Labels deform(const Labels& labels, const DisplacementField& field) {
  const Grid& grid = labels.grid();
  std::vector<Structure> moved;
  std::vector<int> waiting;
  for (const Structure& structure : labels.structures()) {
    waiting.push_back(static_cast<int>(moved.size()));
    moved.push_back({structure.id, structure.name, {}});
  }
  // All that do not overlap go at once, as one map of their numbers.
  while (!waiting.empty()) {
    std::vector<int> map(grid.voxel_count(), -1), deformed = map;
    std::erase_if(waiting, [&](int number) {
      const std::vector<Structure::Run>& runs = labels.structures()[number].runs;
      const auto is_taken = [&](const Structure::Run& run) {
        return std::ranges::max(std::span(map).subspan(run.start, run.length)) >= 0;
      };
      if (std::ranges::any_of(runs, is_taken)) return false;
      for (const auto& [start, length] : runs) std::fill_n(&map[start], length, number);
      return true;
    });
    for_sources(grid, field, [&](std::size_t at, const Place& from) {
      const auto nearest = [&](int a) {
        return std::min(static_cast<int>(std::floor(from[a] + 0.5)), grid.size()[a] - 1);
      };
      deformed[at] = map[grid.offset(nearest(0), nearest(1), nearest(2))];
    });
    for (std::size_t at = 0; at < deformed.size(); ++at) {
      if (deformed[at] >= 0) extend_runs(moved[deformed[at]].runs, at, 1);
    }
  }
  return {grid, std::move(moved)};
}

std::optional<Point3D> deform(const Point3D& point, const DisplacementField& field) {
  const auto [x, y, z] = on_host(field).inverse({point.x, point.y, point.z});
  return std::isnan(x) ? std::nullopt : std::optional(Point3D{x, y, z});
}

double least_jacobian(const DisplacementField& field) {
  const kernels::Displacement<double, float> displacement = on_host(field);
  const auto cells = [&](int axis) { return std::max(1, displacement.size[axis] - 1); };
  std::vector<double> least(cells(2), HUGE_VAL);
  parallel_for(cells(2), [&](int k) {
    for (int j = 0; j < cells(1); ++j) {
      for (int i = 0; i < cells(0); ++i) {
        kernels::Mat3<double> gradients;
        displacement.at({i + 0.5, j + 0.5, k + 0.5}, gradients);
        least[k] = std::min(least[k], displacement.jacobian(gradients.transposed()).determinant());
      }
    }
  });
  return std::ranges::min(least);
}

}  // namespace drrkit
