#include "drrkit/renderer/live.hpp"
#include "tests/renderer/scenes.hpp"

namespace drrkit::test {
namespace {

FOR_EACH_DEVICE(Arguments);

Projector small_cube(Device device, Quality quality = Quality::standard) {
  return Projector(uniform(Grid::centred({10, 10, 10}, {1, 1, 1}), 1), device, quality);
}

Camera small_camera() {
  return Camera::look_at({3, 3, 1, 1, 1000}, {0, -500, 0}, {0, 0, 0});
}

TEST_P(Arguments, AWrongShapeTypeOrDeviceNamesEachInput) {
  const Projector projector = small_cube(device());
  const Batch<float> batch(device(), {small_camera()});
  const auto with = [&](auto change) {
    Views views = batch.views;
    Outputs outputs{batch.images.array()};
    change(views, outputs);
    projector.render(views, outputs);
  };
  const Tensor<double> doubles(device(), {3, 3});
  const std::string here = " on " + device().name();
  EXPECT_ERROR(with([&](Views& v, Outputs&) { v.intrinsics = doubles.array(); }), InvalidArgument,
               "world_from_camera is float32 [1, 4, 4]" + here + "; K is float64 [3, 3]" + here);
  EXPECT_ERROR(with([&](Views& v, Outputs&) { v.intrinsics = batch.poses.array(); }), InvalidArgument,
               "K must be [3, 3]");
  EXPECT_ERROR(with([&](Views& v, Outputs&) {
                 v.intrinsics = Array(batch.intrinsics.data(), {3, 3}, Device::cuda(7));
               }),
               InvalidArgument, "one device");
  EXPECT_ERROR(with([](Views& v, Outputs&) { v.width = 0; }), InvalidArgument, "0x3");
  EXPECT_ERROR(with([](Views& v, Outputs&) { v.width = 4; }), InvalidArgument,
               "images must be dense float32 [1, 1, 3, 4]");
  EXPECT_ERROR(with([&](Views&, Outputs& o) {
                 o.images = Array(static_cast<float*>(nullptr), {1, 1, 3, 3}, device());
               }),
               InvalidArgument, "not memory there");
  EXPECT_ERROR(project(batch.images.array(), batch.views, {batch.images.array()}), InvalidArgument,
               "needs world_from_index");

  std::vector<float> images(18);
  EXPECT_ERROR(projector.render(std::vector{small_camera()}, images), InvalidArgument, "need 9 values");
  EXPECT_ERROR(projector.render(std::vector{small_camera(), small_camera().resized(9, 1)}, images),
               InvalidArgument, "one image size");
}

TEST_P(Arguments, ABadMatrixIsAnErrorOnTheCpuAndNaNOnAGpu) {
  const Camera camera = small_camera();
  for (const Quality quality : {Quality::exact, Quality::standard}) {
    const Projector projector = small_cube(device(), quality);
    const auto expect_refused = [&](const Eigen::Matrix4d& pose, const Eigen::Matrix3d& k, const char* name) {
      Batch<float> batch(device(), {camera, camera});
      std::vector<float> poses, intrinsics;
      append(poses, camera.world_from_camera().matrix());
      append(poses, pose);
      append(intrinsics, camera.intrinsics());
      append(intrinsics, k);
      batch.poses.write(poses);
      batch.intrinsics.write(intrinsics);
      if (!device().is_cuda()) {
        EXPECT_ERROR(projector.render(batch.views, {batch.images.array()}), InvalidArgument,
                     std::string("view 1: ") + name);
        return;
      }
      projector.render(batch.views, {batch.images.array()});
      const std::vector<float> images = batch.images.read();
      EXPECT_NEAR(images[4], 10, 1e-4);
      EXPECT_THAT(std::vector(images.begin() + 9, images.end()), ::testing::Each(::testing::IsNan()));
    };
    const Eigen::Matrix4d pose = camera.world_from_camera().matrix();
    Eigen::Matrix4d far = pose;
    far(0, 3) = INFINITY;
    expect_refused(far, camera.intrinsics(), "world_from_camera");
    expect_refused(pose * NAN, camera.intrinsics(), "world_from_camera");
    expect_refused(pose.transpose(), camera.intrinsics(), "world_from_camera");
    expect_refused(pose, camera.intrinsics().transpose(), "K");
    expect_refused(pose, Eigen::Vector3d(0, 0, 1).asDiagonal(), "K");
  }
}

TEST_P(Arguments, HugeFinitePosesReadNothingOutOfBounds) {
  Random random(41);
  for (const Quality quality : {Quality::exact, Quality::standard}) {
    const Projector projector = small_cube(device(), quality);
    Batch<float> batch(device(), {small_camera()});
    for (int exponent = -12; exponent <= 37; ++exponent) {
      Eigen::Matrix4d pose = random.pose(1).matrix();
      pose.col(exponent % 2 == 0 ? 3 : 2).head<3>() *= std::pow(10.0, exponent);
      std::vector<float> values;
      append(values, pose);
      batch.poses.write(values);
      projector.render(batch.views, {batch.images.array()});
      for (const float pixel : batch.images.read()) EXPECT_NE(pixel, 12345);
    }
  }
}

TEST(Device, IsParsedByNameAndRefusedIfAbsent) {
  EXPECT_EQ(Device::parse("cuda:3"), Device::cuda(3));
  EXPECT_EQ(Device::parse("cuda").name(), "cuda:0");
  EXPECT_FALSE(Device::parse("cpu").is_cuda());
  for (const char* name : {"gpu", "cuda:", "cuda:-1", "cuda:1x", ""})
    EXPECT_ERROR(Device::parse(name), InvalidArgument, "cuda:N");
  EXPECT_ERROR(small_cube(Device::cuda(99)), DeviceError, "no GPU");
}

}  // namespace
}  // namespace drrkit::test
