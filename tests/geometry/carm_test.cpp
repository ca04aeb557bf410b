#include "drrkit/geometry/carm.hpp"

#include <numbers>

#include "tests/common/testing.hpp"

namespace drrkit::test {
namespace {

Vector3D along_columns(const Camera& camera) {
  return (camera.back_project({1, 0}) - camera.back_project({0, 0})).normalized();
}

Vector3D along_rows(const Camera& camera) {
  return (camera.back_project({0, 1}) - camera.back_project({0, 0})).normalized();
}

TEST(CArm, FollowsTheDicomAngles) {
  Random random(5);
  const CArm arm{.panel = {}, .sod = 700, .isocentre = {10, -20, 300}};
  for (int trial = 0; trial < 200; ++trial) {
    const double primary = random.uniform(-180, 180);
    const double secondary = trial == 0 ? 90 : random.uniform(-90, 90);
    const Camera camera = arm.camera(primary, secondary);
    const double a = primary * std::numbers::pi / 180;
    const double b = secondary * std::numbers::pi / 180;
    const Vector3D to_detector{std::sin(a) * std::cos(b), -std::cos(a) * std::cos(b), std::sin(b)};
    EXPECT_LT((camera.back_project({255.5, 255.5}) - (arm.isocentre + 320 * to_detector)).norm(), 1e-9);
    EXPECT_LT((camera.source() - (arm.isocentre - 700 * to_detector)).norm(), 1e-9);
    EXPECT_LT((along_columns(camera) - Vector3D{std::cos(a), std::sin(a), 0}).norm(), 1e-9);
    EXPECT_NEAR(along_rows(camera).z, -std::cos(b), 1e-9);
  }
}

TEST(CArm, NamedViewsAreHeadUpWithTheLeftOnTheRight) {
  const auto expect = [](const char* name, const Point3D& source, const Vector3D& columns) {
    const Camera camera = CArm{}.camera(parse_view(name));
    EXPECT_LT((camera.source() - source).norm(), 1e-9) << name;
    EXPECT_LT((along_columns(camera) - columns).norm(), 1e-9) << name;
    EXPECT_LT((along_rows(camera) - Vector3D{0, 0, -1}).norm(), 1e-9) << name;
  };
  expect("ap", {0, -750, 0}, {1, 0, 0});
  expect("pa", {0, 750, 0}, {1, 0, 0});
  expect("lateral", {-750, 0, 0}, {0, -1, 0});
  EXPECT_ERROR(parse_view("side"), InvalidArgument, "ap, pa or lateral");
}

TEST(CArm, AnglesCountFromANamedViewAndKeepItsHanging) {
  const double half = 0.5, root = std::sqrt(0.75);
  const Camera ap = CArm{}.camera(View::ap, 30, 0), lateral = CArm{}.camera(View::lateral, -30, 0);
  EXPECT_LT((ap.source() - Point3D{750 * half, -750 * root, 0}).norm(), 1e-9);
  EXPECT_LT((along_columns(ap) - Vector3D{root, half, 0}).norm(), 1e-9);
  EXPECT_LT((lateral.source() - Point3D{-750 * root, 750 * half, 0}).norm(), 1e-9);
  EXPECT_LT((along_columns(lateral) - Vector3D{-half, -root, 0}).norm(), 1e-9);
  EXPECT_LT((along_columns(CArm{}.camera(View::pa, 30, 10)) - Vector3D{root, half, 0}).norm(), 1e-9);
}

TEST(CArm, FramesAnyGridTightlyAndKeepsClearOfIt) {
  Random random(6);
  for (int trial = 0; trial < 100; ++trial) {
    const std::array size{random.integer(1, 600), random.integer(1, 600), random.integer(1, 2000)};
    const Grid grid = Grid::centred(size, {0.7, 0.9, 1.3}).moved(random.pose(2000));
    const Camera camera = frame(CArm::around(grid).camera(random.uniform(-180, 180), 20), grid, 300);
    EXPECT_TRUE(camera.is_mirrored());
    double reach = 0;
    for (const Point3D& corner : grid.corners()) {
      const Pixel pixel = camera.project(corner);
      const double across = std::abs(pixel.column - (camera.width() - 1) / 2.0);
      const double down = std::abs(pixel.row - (camera.height() - 1) / 2.0);
      EXPECT_LE(across, camera.width() / 2.0 + 1e-6);
      EXPECT_LE(down, camera.height() / 2.0 + 1e-6);
      EXPECT_LE((camera.world_from_camera().inverse() * corner).z, camera.sdd());
      reach = std::max({reach, across, down});
    }
    EXPECT_NEAR(reach, 150, 1e-6);
  }
}

}  // namespace
}  // namespace drrkit::test
