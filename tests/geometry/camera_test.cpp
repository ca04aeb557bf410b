#include "drrkit/geometry/camera.hpp"

#include "tests/common/testing.hpp"

namespace drrkit::test {
namespace {

Camera any_camera(Random& random, bool mirrored) {
  Eigen::Matrix3d k;
  k << (mirrored ? -1 : 1) * random.uniform(500, 3000), random.uniform(-5, 5), random.uniform(0, 200),  //
      0, random.uniform(500, 3000), random.uniform(0, 100), 0, 0, 1;
  return {200, 100, random.uniform(800, 1500), k, random.pose(1000)};
}

TEST(Camera, ProjectsAWorkedExample) {
  Eigen::Matrix3d k;
  k << 2000, 0, 109.5, 0, 1250, 44.5, 0, 0, 1;
  const Pose pose = Camera::look_at({}, {0, -800, 0}, {0, 0, 0}).world_from_camera();
  const Camera camera(200, 100, 1000, k, pose);
  const Pixel pixel = camera.project({10, -20, 15});
  EXPECT_NEAR(pixel.column, 109.5 + 2000 * 10 / 780.0, 1e-12);
  EXPECT_NEAR(pixel.row, 44.5 - 1250 * 15 / 780.0, 1e-12);
  EXPECT_DOUBLE_EQ(camera.pixel_width(), 0.5);
  EXPECT_DOUBLE_EQ(camera.pixel_height(), 0.8);
  EXPECT_TRUE(std::isnan(camera.project({0, -900, 0}).column));
}

TEST(Camera, BackProjectionCropResizeAndMirrorKeepTheRays) {
  Random random(3);
  for (int trial = 0; trial < 200; ++trial) {
    const Camera camera = any_camera(random, trial % 2 == 1);
    const Pixel pixel{random.uniform(0, 200), random.uniform(0, 100)};
    const Point3D point = camera.back_project(pixel, random.uniform(100, 800));
    const auto expect_at = [&](const Camera& other, double column, double row) {
      EXPECT_NEAR(other.project(point).column, column, 1e-8);
      EXPECT_NEAR(other.project(point).row, row, 1e-8);
    };
    expect_at(camera, pixel.column, pixel.row);
    expect_at(camera.cropped(30, -7, 50, 60), pixel.column - 30, pixel.row + 7);
    expect_at(camera.resized(50, 300), (pixel.column + 0.5) / 4 - 0.5, (pixel.row + 0.5) * 3 - 0.5);
    expect_at(camera.mirrored(), 199 - pixel.column, pixel.row);
    EXPECT_NEAR((camera.world_from_camera().inverse() * camera.back_project(pixel)).z, camera.sdd(), 1e-9);
  }
}

TEST(Camera, ComesBackFromItsProjectionMatrixAtAnyScaleAndSign) {
  Random random(4);
  for (int trial = 0; trial < 200; ++trial) {
    const Camera camera = any_camera(random, trial % 2 == 1);
    for (const double factor : {1.0, -1.0, 1e-4, -37.0}) {
      const Camera again = Camera::from_projection_matrix(factor * camera.projection_matrix(), 200, 100,
                                                          camera.sdd(), camera.back_project({5, 5}, 600));
      EXPECT_LT((again.intrinsics() - camera.intrinsics()).norm(), 1e-8);
      EXPECT_LT((again.world_from_camera().matrix() - camera.world_from_camera().matrix()).norm(), 1e-8);
      EXPECT_EQ(again.is_mirrored(), trial % 2 == 1);
    }
  }
}

TEST(Camera, SeesAGridOnlyBetweenItsSourceAndItsDetector) {
  const Camera camera = Camera::look_at({101, 101, 1, 1, 1000}, {0, -500, 0}, {0, 0, 0});
  const auto sees = [&](const Point3D& at) {
    return camera.sees(Grid::centred({10, 10, 10}, {1, 1, 1}, at));
  };
  EXPECT_TRUE(sees({0, 0, 0}));
  EXPECT_TRUE(sees({30.2, 0, 0}));  // the beam is 25.25 mm wide at the cube's far face
  EXPECT_FALSE(sees({30.3, 0, 0}));
  EXPECT_TRUE(sees({0, 504.9, 0}));
  EXPECT_FALSE(sees({0, 505.1, 0}));
  EXPECT_FALSE(sees({0, -505.1, 0}));
  EXPECT_TRUE(camera.sees(Grid::centred({10, 10, 10}, {500, 500, 500})));
}

TEST(Camera, RefusesByNameWhatCannotMakeAnImage) {
  const Eigen::Matrix3d k = Camera(Panel{}, {}).intrinsics();
  EXPECT_ERROR(Camera(0, 10, 1000, k, {}), InvalidArgument, "0x10");
  EXPECT_ERROR(Camera(30000, 30000, 1000, k, {}), InvalidArgument, "30000x30000");
  EXPECT_ERROR(Camera(10, 10, -1, k, {}), InvalidArgument, "sdd");
  EXPECT_ERROR(Camera(10, 10, 1000, 0 * k, {}), InvalidArgument, "singular");
  EXPECT_ERROR(Camera(10, 10, 1000, NAN * k, {}), InvalidArgument, "NaN");
  EXPECT_ERROR(Camera(10, 10, 1000, k.transpose(), {}), InvalidArgument, "transposed");
  EXPECT_ERROR(Camera::look_at({}, {0, 0, -5}, {0, 0, 0}), InvalidArgument, "up");
  EXPECT_ERROR(Camera::from_projection_matrix(Camera::ProjectionMatrix::Ones(), 9, 9, 1000, {}),
               InvalidArgument, "singular");
}

}  // namespace
}  // namespace drrkit::test
