// The GPU's back projection, run on the CPU. It must be the transpose of the live projection.
#include "renderer/projector/transpose.cuh"

#include <numeric>

#include "drrkit/renderer/live.hpp"
#include "tests/renderer/scenes.hpp"

namespace drrkit::test {
namespace {

template <typename T>
kernels::PinholeRays<T> pinhole_rays_of(const Batch<T>& batch, const std::vector<T>& placement) {
  kernels::PinholeRays<T> rays{};
  static_cast<kernels::ImageBatch&>(rays) = {batch.count, batch.views.width, batch.views.height};
  rays.world_from_camera = {batch.poses.data(), 16, 4, 1};
  rays.intrinsics = {batch.intrinsics.data(), 9, 3, 1};
  rays.world_from_index = {placement.data(), 0, 4, 1};
  rays.sdd = static_cast<T>(batch.views.sdd);
  return rays;
}

template <bool kByCells>
void expect_columns_of_the_projection(std::optional<Quality> quality) {
  constexpr int kWidth = 11, kHeight = 9, kNi = 5, kNj = 6, kNk = 4;
  const Grid grid = Grid::centred({kNi, kNj, kNk}, {3, 2, 4});
  const Panel panel{kWidth, kHeight, 3, 2.5, 100};
  // Along each axis, between two, with the source in the volume, and with the detector in it.
  Batch<double> batch(Device::cpu(),
                      {CArm{panel, 60, {}}.camera(3, 2), CArm{panel, 60, {}}.camera(85, -9),
                       CArm{panel, 60, {}}.camera(20, 80), CArm{panel, 60, {}}.camera(56, 30),
                       CArm{panel, 2.7, {}}.camera(-30, 15), CArm{panel, 98.3, {}}.camera(160, -20)});
  std::vector<double> placement, weights(std::size_t{kWidth} * kHeight * batch.count);
  append(placement, grid.world_from_index());
  batch.views.world_from_index = Array(placement.data(), {4, 4});
  Random random(8);
  for (double& weight : weights) weight = random.uniform(-1, 1);

  std::vector<double> expected, unit(grid.voxel_count());
  for (double& voxel : unit) {
    voxel = 1;
    project(Array(unit.data(), {kNk, kNj, kNi}), batch.views, {batch.images.array()}, nullptr, quality);
    expected.push_back(std::inner_product(weights.begin(), weights.end(), batch.images.data(), 0.0));
    voxel = 0;
  }

  const kernels::PinholeRays<double> rays = pinhole_rays_of(batch, placement);
  std::vector<double> voxels(grid.voxel_count(), 12345);
  using Task = kernels::BackprojectBricks<double, kByCells>;
  const Task task = Task::of(
      rays, {weights.data(), rays.pixels(), 0, kWidth, 1},
      {{voxels.data(), {kNi, kNj, kNk}, {1, kNi, kernels::Index{kNi} * kNj}}, 1, 0, 1, batch.count, 0});
  ASSERT_GT(task.blocks(), 1);
  const auto shared = std::make_unique<typename Task::Shared>();
  for (int block = 0; block < task.blocks(); ++block) task(block, *shared);
  EXPECT_LT(relative_error(voxels, expected), 1e-12);
}

TEST(GpuTransposeOnTheCpu, EachVoxelGetsItsColumnOfTheProjection) {
  expect_columns_of_the_projection<false>(std::nullopt);
}

TEST(GpuTransposeOnTheCpu, AndOfTheProjectionCellByCell) {
  expect_columns_of_the_projection<true>(Quality::exact);
}

// All rays meet in a few voxels, with one sign, which is the most that a fixed-point sum can be asked to
// hold.
TEST(GpuTransposeOnTheCpu, InFloat32NoSumOverflowsAtAnyScale) {
  constexpr int kSide = 160, kViews = 9;
  const Grid grid = Grid::centred({6, 6, 6}, {9, 2, 5});
  std::vector<Camera> cameras;
  cameras.reserve(kViews);
  for (int n = 0; n < kViews; ++n)
    cameras.push_back(CArm{Panel{kSide, kSide, 0.02, 0.02, 100}, 60, {}}.camera(7.0 * n, n));
  Batch<float> batch(Device::cpu(), cameras);
  std::vector<float> placement, ones(grid.voxel_count(), 1);
  append(placement, grid.world_from_index());
  batch.views.world_from_index = Array(placement.data(), {4, 4});
  project(Array(ones.data(), {6, 6, 6}), batch.views, {batch.images.array()});
  const double path =
      std::accumulate(batch.images.data(), batch.images.data() + std::size_t{kViews} * kSide * kSide, 0.0);

  const kernels::PinholeRays<float> rays = pinhole_rays_of(batch, placement);
  using Task = kernels::BackprojectBricks<float, false>;
  const auto shared = std::make_unique<Task::Shared>();
  for (const float value : {1e-30F, -1.0F, 1e30F}) {
    std::vector<float> voxels(grid.voxel_count());
    const Task task =
        Task::of(rays, {&value, 0, 0, 0, 0}, {{voxels.data(), {6, 6, 6}, {1, 6, 36}}, 1, 0, 1, kViews, 0});
    for (int block = 0; block < task.blocks(); ++block) task(block, *shared);
    EXPECT_NEAR(std::accumulate(voxels.begin(), voxels.end(), 0.0) / value / path, 1, 1e-4) << value;
  }
}

}  // namespace
}  // namespace drrkit::test
