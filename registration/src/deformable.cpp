#include "registration/src/deformable.hpp"

#include <Eigen/Geometry>
#include <algorithm>

#include "drrkit/error.hpp"
#include "geometry/common/runs.hpp"
#include "support/message.hpp"

namespace drrkit::registration {
namespace {

/// More would gain little: the bones end within a fraction of a millimetre of where the first round had them.
constexpr int kRounds = 2;

Posture posture_within(const DeformationModel& model, std::span<const Pose> motions, const Pose& rest) {
  std::vector<Pose> relative;
  for (const Pose& motion : motions) relative.push_back(rest.inverse() * motion);
  return model.posture_of(relative);
}

}  // namespace

std::vector<Volume> separate_bones(const Body& ct, const std::vector<std::vector<std::string>>& groups) {
  const Grid& grid = ct.volume.grid();
  const Labels labels = ct.labels.value().resampled(grid);
  std::vector<float> rest = attenuation(ct.volume);
  std::vector<std::vector<float>> bones(groups.size(), std::vector<float>(rest.size()));
  // A label misses some of its bone's blurred edge. So after its own voxels, each takes their neighbours.
  for (const int reach : {0, 1}) {
    for (std::size_t bone = 0; bone < groups.size(); ++bone) {
      const auto move_to_bone = [&](int i, int j, int k, int count) {
        for (int z = std::max(k - reach, 0); z < std::min(k + reach + 1, grid.size()[2]); ++z) {
          for (int y = std::max(j - reach, 0); y < std::min(j + reach + 1, grid.size()[1]); ++y) {
            for (int x = std::max(i - reach, 0); x < std::min(i + count + reach, grid.size()[0]); ++x) {
              float& value = rest[grid.offset(x, y, z)];
              const float kept = std::min(value, static_cast<float>(kWaterAttenuation));
              bones[bone][grid.offset(x, y, z)] += value - kept;
              value = kept;
            }
          }
        }
      };
      for (const std::string& pattern : groups[bone]) {
        for (const Structure* structure : labels.select(pattern))
          for_each_row(structure->runs, grid, move_to_bone);
      }
    }
  }
  std::vector<Volume> volumes{Volume(grid, std::move(rest), Unit::attenuation)};
  for (std::vector<float>& values : bones) {
    if (volumes.emplace_back(grid, std::move(values), Unit::attenuation).max() > 0) continue;
    throw InvalidArgument(message("'", groups[volumes.size() - 2][0],
                                  "' is nowhere denser than water; a deformable fit takes bones"));
  }
  return volumes;
}

FollowingTissue::FollowingTissue(const Queue& queue, const DeformationModel& model, std::size_t bones)
    : model_(model),
      bones_(bones),
      values_(queue.allocate<float>(3 * model.grid().voxel_count())),
      scratch_(queue.allocate<std::uint8_t>(model.scratch_bytes(1))) {
  const Eigen::Matrix4f by_rows = model.grid().world_from_index().transpose().cast<float>();
  placement_ = queue.upload<float>({by_rows.data(), 16});
}

Candidate FollowingTissue::fit(Optimiser& optimiser, FitInputs& inputs, Candidate best,
                               const RegistrationOptions& options) const {
  const Queue& queue = optimiser.queue();
  const auto [ni, nj, nk] = model_.grid().size();
  const Deformation field{Array(values_.get(), {1, 3, nk, nj, ni}, queue.device()),
                          Array(placement_.get(), {4, 4}, queue.device())};
  const Array scratch(scratch_.get(), {static_cast<std::int64_t>(model_.scratch_bytes(1))}, queue.device());
  inputs.background_field = field;
  for (int round = 0; round < kRounds; ++round) {
    const Posture posture =
        posture_within(model_, std::span(best.motions).first(bones_), best.motions.back());
    model_.fill({&posture, 1}, field.displacement, scratch, queue.stream());
    best = polish(optimiser, inputs, best, options, round + 1 < kRounds);
  }
  return best;
}

DisplacementField whole_field(const DeformationModel& model, std::span<const Pose> motions,
                              const Pose& rest) {
  const DisplacementField within = model.field(posture_within(model, motions, rest));
  // The grid moves with the rest, so that no value is interpolated twice. It grows to cover the CT where that
  // lay too, or the part outside would show a second time.
  const Grid& grid = within.grid();
  const Eigen::Array3i size(grid.size().data());
  Eigen::Array3i low = Eigen::Array3i::Zero(), high = size - 1;
  for (const Point3D& corner : grid.corners()) {
    const Eigen::Array3d index = grid.to_index(rest.inverse() * corner).eigen();
    low = low.min(index.round().cast<int>());
    high = high.max(index.round().cast<int>());
  }
  Eigen::Matrix4d placement = grid.world_from_index();
  placement.col(3) = placement * low.cast<double>().matrix().homogeneous();
  const Grid grown({high.x() - low.x() + 1, high.y() - low.y() + 1, high.z() - low.z() + 1}, placement);
  std::vector<float> values(3 * grown.voxel_count());
  parallel_for(grown.size()[2], [&](int k) {
    for (int j = 0; j < grown.size()[1]; ++j) {
      for (int i = 0; i < grown.size()[0]; ++i) {
        const Point3D node = grown.to_world({1.0 * i, 1.0 * j, 1.0 * k});
        const Eigen::Vector3d back = (node - rest * node).eigen();
        const Eigen::Array3i own = (Eigen::Array3i(i, j, k) + low).max(0).min(size - 1);
        for (int c = 0; c < 3; ++c) {
          values[c * grown.voxel_count() + grown.offset(i, j, k)] =
              static_cast<float>(back[c]) +
              within.values()[c * grid.voxel_count() + grid.offset(own.x(), own.y(), own.z())];
        }
      }
    }
  });
  return {grown.moved(rest), std::move(values)};
}

}  // namespace drrkit::registration
