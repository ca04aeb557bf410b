// Each quality's bound on volumes that one sample for each plane would get wrong.
#include <cfloat>

#include "drrkit/geometry/phantom.hpp"
#include "drrkit/io/label_file.hpp"
#include "drrkit/io/volume_file.hpp"
#include "drrkit/renderer/live.hpp"
#include "drrkit/renderer/simulator.hpp"
#include "tests/renderer/true_integral.hpp"

namespace drrkit::test {
namespace {

FOR_EACH_DEVICE(SharpVolumes);

/// A square field of that many mm at `target`.
Camera aimed_at(const Point3D& target, double field, double primary, double secondary, int side = 24) {
  const double pixel = field / side * 1020 / 750;
  return CArm{{side, side, pixel, pixel, 1020}, 750, target}.camera(primary, secondary);
}

void expect_every_bound(Device device, const Volume& volume, const std::vector<Camera>& cameras) {
  std::vector<std::vector<double>> references;
  for (const Camera& camera : cameras) references.push_back(true_integrals(volume, camera));
  std::vector<Projector> projectors;
  for (const Quality quality : kQualities) projectors.emplace_back(volume, device, quality);
  // Room for sheared stacks, of which a sharp volume must take only those that hold.
  projectors.emplace_back(volume, device, Quality::standard, nullptr, Stepping::bounded, 1'500'000'000);
  for (const Projector& projector : projectors) {
    const Quality quality = projector.quality();
    for (std::size_t n = 0; n < cameras.size(); ++n) {
      const double error = relative_error(projector.render(cameras[n]).pixels, references[n]);
      EXPECT_LT(error, bound_of(quality))
          << "camera " << n << " at " << to_string(quality) << " in " << projector.bytes() << " bytes";
    }
  }
}

Volume with_values(const Volume& volume,
                   const std::function<float(const Point3D& index, float value)>& change) {
  std::vector<float> voxels(volume.voxels().begin(), volume.voxels().end());
  const auto [ni, nj, nk] = volume.grid().size();
  for (int at = 0; at < std::ssize(voxels); ++at) {
    const int i = at % ni, j = at / ni % nj, k = at / ni / nj;
    voxels[at] = change({1.0 * i, 1.0 * j, 1.0 * k}, voxels[at]);
  }
  return {volume.grid(), std::move(voxels), volume.unit()};
}

double distance_to_line(const Point3D& p, const Point3D& through, const Vector3D& along) {
  return (p - through).cross(along.normalized()).norm();
}

const Grid kCube = Grid::centred({41, 41, 41}, {1, 1, 1});

TEST_P(SharpVolumes, APlateAVesselAndASlab) {
  const auto plate = [](const Point3D& p) { return std::abs(p.y) < 0.5 ? 1 : 0; };
  expect_every_bound(device(), sample_field(kCube, plate),
                     {aimed_at({}, 12, 55, 0, 32), aimed_at({}, 60, 88, 3)});
  const auto radius = [](const Point3D& p) { return distance_to_line(p, {}, {0.3, 0.2, 1}); };
  expect_every_bound(device(), sample_field(kCube, [&](const Point3D& p) { return radius(p) < 2 ? 1 : 0; }),
                     {aimed_at({}, 40, 45, 20)});
  expect_every_bound(device(),
                     sample_field(kCube, [&](const Point3D& p) { return std::erfc((radius(p) - 2) / 1.2); }),
                     {aimed_at({}, 40, 45, 20)});
  const auto pattern = [](const Point3D& p) { return 2 + std::sin(p.x / 2) * std::cos(p.y / 3 + p.z); };
  expect_every_bound(device(), sample_field(Grid::centred({60, 60, 3}, {1, 1, 1}), pattern),
                     {aimed_at({}, 70, 30, 25), aimed_at({}, 70, 10, 60)});
}

TEST_P(SharpVolumes, TheCoarsePhantomAtObliqueAngles) {
  const Volume ct = make_phantom(3).ct;
  expect_every_bound(
      device(), ct,
      {aimed_at({}, 300, 45, 20), aimed_at({}, 220, -40, 40), aimed_at({30, 0, 50}, 90, 130, -35)});
}

TEST_P(SharpVolumes, ASteelBeadInWaterInANarrowField) {
  const Point3D bead{70, 61, 55};
  const Volume water = uniform(Grid::centred({130, 130, 130}, {1, 1, 1}), 0, Unit::hounsfield);
  const Volume ct = with_values(water, [&](const Point3D& p, float) { return p == bead ? 30000 : 0; });
  const Point3D at = ct.grid().to_world(bead);
  expect_every_bound(device(), ct,
                     {aimed_at(at, 20, 10, 5), aimed_at(at, 20, 30, -20), aimed_at(at, 20, 45, 30),
                      aimed_at(at, 70, 20, 10, 70)});
}

TEST_P(SharpVolumes, AHugeVoxelOutOfViewChangesNothing) {
  const auto ball = [](const Point3D& p) { return p.eigen().norm() < 12 ? 40 : -1000; };
  const Volume ct = sample_field(kCube, ball, Unit::hounsfield);
  for (const float huge : {1e7F, 1e12F, FLT_MAX}) {
    expect_every_bound(device(),
                       with_values(ct,
                                   [&](const Point3D& p, float value) {
                                     return p == Point3D{2, 3, 39} ? huge : value;
                                   }),
                       {aimed_at({}, 20, 20, 0)});
  }
}

TEST_P(SharpVolumes, TheChestsBoneAVertebraAndWires) {
  const auto path = shared_data("data/ct/chest.nii.gz");
  SKIP_UNLESS_EXISTS(path);
  const Volume ct = read_volume(path).volume;
  const Point3D centre = ct.grid().centre();
  expect_every_bound(device(),
                     with_values(ct, [](const Point3D&, float value) { return value > 200 ? value : -1000; }),
                     {aimed_at(centre, 220, 45, 20), aimed_at(centre, 220, 5, 0)});

  const Labels labels =
      read_labels(shared_data("data/ct/chest_labels.nii.gz"), {shared_data("data/ct/chest_labels.csv"), {}})
          .labels;
  const Volume vertebra = split({ct, labels}, {{"vertebrae_T7"}})[1].volume;
  expect_every_bound(device(), vertebra, {aimed_at(vertebra.grid().centre(), 80, 45, 20)});

  const auto wires = [](const Point3D& p, float value) {
    return std::abs(p.z - 66) < 12 && (p.x == 240 + p.z - 66 || p.x == 280) && p.y == 250 ? 30000 : value;
  };
  const Point3D at = ct.grid().to_world({260, 250, 66});
  expect_every_bound(device(), with_values(ct, wires),
                     {aimed_at(at, 100, 15, 10, 48), aimed_at(at, 100, 40, -20, 48)});
}

TEST_P(SharpVolumes, TheAbdomenAtObliqueAngles) {
  const auto path = shared_data("data/ct/abdomen_3mm.nii.gz");
  SKIP_UNLESS_EXISTS(path);
  const Volume ct = read_volume(path).volume;
  expect_every_bound(device(), ct,
                     {aimed_at(ct.grid().centre(), 300, 45, 20), aimed_at(ct.grid().centre(), 220, -50, 40)});
}

TEST_P(SharpVolumes, ASmoothCtTakesTheSameSamplesButForItsSteepestRays) {
  const auto path = shared_data("data/ct/chest.nii.gz");
  SKIP_UNLESS_EXISTS(path);
  const Volume ct = read_volume(path).volume;
  const Projector bounded(ct, device()), plain(ct, device(), Quality::standard, nullptr, Stepping::planes);
  for (const double field : {110, 220, 400}) {
    for (const auto& [primary, secondary] : {std::pair{0, 0}, {25, -25}, {45, 10}, {90, 30}, {10, 60}}) {
      const Camera camera = aimed_at(ct.grid().centre(), field, primary, secondary);
      const std::size_t fewest = plain.sample_count(camera), more = secondary == 60 ? fewest / 100 : 0;
      EXPECT_LE(bounded.sample_count(camera), fewest + more) << field << " " << primary;
    }
  }
}

constexpr int kRandomVolumes = 40;

/// Plates, rods, balls and specks of any contrast, with edges from binary to soft, in air or in tissue.
Volume draw_volume(Random& random, Point3D& feature) {
  const auto side = [&] {
    return static_cast<int>(random.uniform(0, 1) < 0.1 ? random.uniform(1, 6) : random.uniform(20, 72));
  };
  const Grid grid =
      Grid::centred({side(), side(), side()}, {random.uniform(0.7, 1.3), 1, random.uniform(0.7, 2.5)});
  const auto inside = [&] {
    const auto place = [&](int axis) {
      return std::round(random.uniform(0.2, 0.8) * (grid.size()[axis] - 1));
    };
    return grid.to_world({place(0), place(1), place(2)});
  };
  feature = inside();
  const int kind = static_cast<int>(random.uniform(0, 5));
  const Vector3D axis = random.uniform(0, 1) < 0.3 ? Vector3D{0, 1, 0} : random.vector(1).normalized();
  const double size = random.uniform(0.5, 5),
               edge = random.uniform(0, 1) < 0.5 ? 1e-3 : random.uniform(0.5, 3);
  const double tissue = random.uniform(0, 1) < 0.5 ? 0 : 1, contrast = std::pow(40, random.uniform(0, 1));
  return sample_field(
      grid,
      [&](const Point3D& p) {
        const double distances[] = {std::abs((p - feature).dot(axis)), distance_to_line(p, feature, axis),
                                    (p - feature).norm(), (p - feature).norm() / 4,
                                    (p - feature).norm() < 0.1 || random.uniform(0, 1) < 0.002 ? 0 : 1e3};
        return tissue + contrast * std::erfc((distances[kind] - size) / edge) / 2;
      },
      Unit::density);
}

TEST_P(SharpVolumes, RandomOnesKeepEveryBoundUnderRandomCameras) {
  for (int seed = 0; seed < kRandomVolumes; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Point3D feature;
    const Volume volume = draw_volume(random, feature);
    std::vector<Camera> cameras;
    for (int n = 0; n < 3; ++n) {
      const double field = 20 * std::pow(6, random.uniform(0, 1));
      const double primary = random.uniform(-180, 180), secondary = random.uniform(-85, 85);
      cameras.push_back(aimed_at(feature, field, primary, secondary, 33));
    }
    // The detector cuts the volume.
    cameras.push_back(CArm{{24, 24, 1.5, 1.5, 505}, 500, feature}.camera(random.uniform(-180, 180),
                                                                         random.uniform(-45, 45)));
    expect_every_bound(device(), volume, cameras);
  }
}

TEST_P(SharpVolumes, ALiveVolumeIsExactWithAQuality) {
  Random random(3);
  const Volume volume = sample_field(Grid::centred({9, 12, 7}, {2, 1.5, 3}),
                                     [&](const Point3D&) { return random.uniform(-1, 1); });
  const Panel panel{15, 13, 2.5, 2.5, 100};
  const std::vector<Camera> cameras{CArm{panel, 60, {}}.camera(0, 0), CArm{panel, 60, {}}.camera(50, 30),
                                    CArm{panel, 3, {}}.camera(-30, 15), CArm{panel, 98, {}}.camera(100, -70)};
  Batch<double> batch(device(), cameras);
  std::vector<double> affine, reference;
  append(affine, volume.grid().world_from_index());
  const Tensor<double> placement(device(), {4, 4}, affine),
      mu(device(), {7, 12, 9}, {volume.voxels().begin(), volume.voxels().end()});
  batch.views.world_from_index = placement.array();
  project(mu.array(), batch.views, {batch.images.array()}, nullptr, Quality::standard);
  for (const Camera& camera : cameras)
    std::ranges::copy(true_integrals(volume, camera), std::back_inserter(reference));
  EXPECT_LT(relative_error(batch.images.read(), reference), 1e-12);
}

TEST_P(SharpVolumes, FinerStepsHaveThePoseDerivativesOfTheTrueIntegral) {
  const Volume bead = sample_field(kCube, Bead{{1, -2, 0.5}, 5, 1});
  const Projector projector(bead, device()),
      plain(bead, device(), Quality::standard, nullptr, Stepping::planes);
  ASSERT_NE(projector.bytes(), bead.voxels().size_bytes());
  for (const Camera& camera :
       {aimed_at({}, 22, 40, 25), CArm{{24, 24, 1, 1, 501}, 500, {}}.camera(-35, 30)}) {
    ASSERT_GT(projector.sample_count(camera), 2 * plain.sample_count(camera));
    Batch<float> batch(device(), {camera});
    const Tensor<float> jacobian(device(), {1, 6, 24, 24});
    projector.render(batch.views, {.images = batch.images.array(), .pose_jacobian = jacobian.array()});
    const std::vector<float> planes = jacobian.read();
    for (int axis = 0; axis < 6; ++axis) {
      const double step = axis < 3 ? 1e-4 : 1e-7;
      const auto moved = [&](double by) {
        return true_integrals(bead,
                              camera.with_pose(camera.world_from_camera() *
                                               Pose::exp(by * Eigen::Matrix<double, 6, 1>::Unit(axis))));
      };
      std::vector<double> slopes = moved(step);
      std::ranges::transform(slopes, moved(-step), slopes.begin(),
                             [&](double a, double b) { return (a - b) / (2 * step); });
      EXPECT_LT(relative_error(std::span(planes).subspan(slopes.size() * axis, slopes.size()), slopes), 0.1)
          << axis;
    }
  }
}

}  // namespace
}  // namespace drrkit::test
