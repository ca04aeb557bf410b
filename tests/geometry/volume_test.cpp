#include "drrkit/geometry/volume.hpp"

#include "tests/common/testing.hpp"

namespace drrkit::test {
namespace {

TEST(Grid, PlacesVoxelsByItsAffine) {
  Eigen::Matrix4d sheared;
  sheared << -2, 0, 0, 10, 0, 3, 4, 20, 0, 0, 3, -1500, 0, 0, 0, 1;
  const Grid grid({3, 5, 7}, sheared);
  EXPECT_EQ(grid.to_world({1, 1, 1}), (Point3D{8, 27, -1497}));
  EXPECT_EQ(grid.centre(), (Point3D{8, 38, -1491}));
  EXPECT_EQ(grid.spacing(), (Vector3D{2, 3, 5}));
  EXPECT_EQ(grid.corners()[0], (Point3D{11, 16.5, -1501.5}));
  EXPECT_LT((grid.to_index({8, 27, -1497}) - Point3D{1, 1, 1}).norm(), 1e-12);
  EXPECT_TRUE((grid.index_from_world() * sheared).isIdentity(1e-12));
}

TEST(Grid, RefusesWhatCannotHoldAVolume) {
  EXPECT_ERROR(Grid::centred({0, 2, 2}, {1, 1, 1}), InvalidArgument, "0x2x2");
  EXPECT_ERROR(Grid::centred({100000, 2, 2}, {1, 1, 1}), InvalidArgument, "100000x2x2");
  EXPECT_ERROR(Grid::centred({2, 2, 2}, {1, 0, 1}), InvalidArgument, "singular");
  EXPECT_ERROR(Grid::centred({2, 2, 2}, {1, NAN, 1}), InvalidArgument, "NaN");
}

TEST(Volume, IsStoredWithIFastestAndSharesItsVoxelsWhenMoved) {
  const Volume volume(Grid::centred({2, 3, 2}, {1, 1, 1}), {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, -11});
  EXPECT_EQ(volume.at(1, 0, 1), 7);
  EXPECT_EQ(volume.at(0, 2, 0), 4);
  EXPECT_EQ(volume.min(), -11);
  EXPECT_EQ(volume.max(), 10);

  const Volume moved = volume.moved(Pose::from_translation({1, 2, 3}));
  EXPECT_EQ(moved.grid().centre(), (Point3D{1, 2, 3}));
  EXPECT_EQ(moved.voxels().data(), volume.voxels().data());
}

TEST(Volume, RefusesAWrongCountAndNamesAVoxelThatIsNotFinite) {
  const Grid grid = Grid::centred({2, 2, 1}, {1, 1, 1});
  EXPECT_ERROR(Volume(grid, {1, 2, 3}), InvalidArgument, "needs 4 voxels");
  EXPECT_ERROR(Volume(grid, {1, 2, INFINITY, 4}), InvalidArgument, "(0, 1, 0)");
}

}  // namespace
}  // namespace drrkit::test
