// Faults of geometry that users of other renderers have met, each with its right answer.
#include <algorithm>

#include "drrkit/geometry/phantom.hpp"
#include "tests/renderer/scenes.hpp"

namespace drrkit::test {
namespace {

FOR_EACH_DEVICE(Geometry);

Pixel centroid(const Image& image) {
  double mass = 0, column = 0, row = 0;
  for (int r = 0; r < image.height; ++r) {
    for (int c = 0; c < image.width; ++c) {
      mass += image.at(r, c);
      column += 1.0 * c * image.at(r, c);
      row += 1.0 * r * image.at(r, c);
    }
  }
  return {column / mass, row / mass};
}

Camera pencil(const Point3D& source, const Point3D& detector) {
  return Camera::look_at({1, 1, 1, 1, (detector - source).norm()}, source, detector, {1, 2, 3});
}

TEST_P(Geometry, BeadsLandWhereTheCameraProjectsThem) {
  const Bead beads[] = {{{-16, 9, 4}, 1.6, 1}, {{14, 12, -11}, 2.0, 0.5}, {{3, -15, 15}, 2.4, 0.3}};
  const Grid grid = Grid::centred({72, 66, 56}, {0.8, 0.9, 1.0});
  Eigen::Matrix3d k;
  k << 1400, 0, 80.3, 0, 1100, 52.6, 0, 0, 1;
  Random random(11);
  for (const Bead& bead : beads) {
    const Volume volume = sample_field(grid, bead);
    for (const Quality quality : kQualities) {
      const Projector projector(volume, device(), quality);
      for (int trial = 0; trial < 4; ++trial) {
        Camera camera(170, 120, 1000, k, random.pose(2) * Pose::from_translation({0, 0, -750}));
        if (trial % 2 == 1) camera = camera.mirrored();
        const Pixel found = centroid(projector.render(camera));
        EXPECT_NEAR(found.column, camera.project(bead.centre).column, 0.05);
        EXPECT_NEAR(found.row, camera.project(bead.centre).row, 0.05);
      }
    }
  }
}

TEST_P(Geometry, SlabsAreAsThickAsTheirVoxels) {
  for (const Quality quality : kQualities) {
    for (const int thickness : {1, 2, 10}) {
      for (int axis = 0; axis < 3; ++axis) {
        std::array size{9, 9, 9};
        size[axis] = thickness;
        const Point3D end = Point3D::from(300 * Eigen::Vector3d::Unit(axis));
        const Projector projector(uniform(Grid::centred(size, {1, 1, 1}), 1), device(), quality);
        EXPECT_NEAR(projector.render(pencil(end, {-end.x, -end.y, -end.z})).pixels[0], thickness, 1e-5);
      }
    }
  }
}

TEST_P(Geometry, AUniformMaterialIsNotBiasedByHalfPrecision) {
  const float value = 1.00048F;  // nearly half way between two float16 values
  const Projector projector(uniform(Grid::centred({9, 200, 9}, {1, 1, 1}), value), device());
  EXPECT_NEAR(projector.render(pencil({0, -500, 0}, {0, 500, 0})).pixels[0] / 200, value, 3e-5);
}

TEST_P(Geometry, OnlyThePartBetweenTheSourceAndTheDetectorCounts) {
  const Volume cube = uniform(Grid::centred({100, 100, 100}, {1, 1, 1}), 1);
  for (const Quality quality : kQualities) {
    const Projector projector(cube, device(), quality);
    const auto length = [&](const Point3D& from, const Point3D& to) {
      return projector.render(pencil(from, to)).pixels[0];
    };
    EXPECT_NEAR(length({0, -500, 0}, {0, 12.3, 0}), 62.3, 1e-3);
    EXPECT_NEAR(length({0, 500, 0}, {0, 12.3, 0}), 37.7, 1e-3);
    EXPECT_NEAR(length({-7.75, 0, 0}, {500, 0, 0}), 57.75, 1e-3);
    EXPECT_NEAR(length({-10, -20, 5}, {10, 10, 65.0 / 2}), std::hypot(20, 30, 27.5), 1e-3);
    EXPECT_NEAR(length({0, 0, 0.1}, {0, 0, 0.3}), 0.2, 1e-4);
    EXPECT_EQ(length({0, -500, 0}, {0, -52, 0}), 0);
    EXPECT_EQ(length({0, 52, 0}, {0, 500, 0}), 0);
  }
}

/// The same voxels, stored with index axis `a` running along the old axis order[a], reversed if bit a is set.
Volume with_axes_reordered(const Volume& volume, const std::array<int, 3>& order, int flips) {
  std::array<int, 3> size{};
  Eigen::Matrix4d old_from_new = Eigen::Matrix4d::Zero();
  old_from_new(3, 3) = 1;
  for (int a = 0; a < 3; ++a) {
    size[a] = volume.grid().size()[order[a]];
    const bool flipped = (flips >> a & 1) != 0;
    old_from_new(order[a], a) = flipped ? -1 : 1;
    old_from_new(order[a], 3) = flipped ? size[a] - 1 : 0;
  }
  return sample_field({size, volume.grid().world_from_index() * old_from_new}, [&](const Point3D& p) {
    const Point3D index = volume.grid().to_index(p);
    return volume.at(std::lround(index.x), std::lround(index.y), std::lround(index.z));
  });
}

TEST_P(Geometry, AllAxisOrdersAndFlipsGiveOneImage) {
  Random random(12);
  const Volume volume = sample_field(Grid::centred({13, 17, 11}, {2, 1.5, 3}, {5, -3, 40}),
                                     [&](const Point3D&) { return random.integer(0, 1000); });
  const Camera camera = Camera::look_at({40, 30, 1.5, 2, 1000}, {300, -600, 400}, {5, -3, 40});
  const Image expected = Projector(volume, device(), Quality::exact).render(camera);
  std::array order{0, 1, 2};
  do {
    for (int flips = 0; flips < 8; ++flips) {
      const Volume same = with_axes_reordered(volume, order, flips);
      EXPECT_LT(
          relative_error(Projector(same, device(), Quality::exact).render(camera).pixels, expected.pixels),
          5e-5);
      EXPECT_LT(relative_error(Projector(same, device()).render(camera).pixels, expected.pixels), 1e-3);
    }
  } while (std::next_permutation(order.begin(), order.end()));
}

TEST_P(Geometry, ATiltedGridGivesTheSameImage) {
  const Bead bead{{4, -2, 3}, 9, 0.02};
  Eigen::Matrix4d shear = Eigen::Matrix4d::Identity();
  shear(1, 2) = 0.33;
  const Grid upright = Grid::centred({100, 120, 100}, {1, 1, 1});
  const Camera camera = Camera::look_at({40, 30, 2, 2, 1000}, {300, -600, 200}, {0, 0, 0});
  for (const Grid& grid : {upright, upright.moved(Pose::from_axis_angle({1, 2, 3}, 35)),
                           Grid(upright.size(), shear * upright.world_from_index())}) {
    const Volume volume = sample_field(grid, bead);
    for (const Quality quality : kQualities) {
      // Linear interpolation itself widens the bead by (1/9)^2 / 6 of its variance.
      EXPECT_LT(relative_error(Projector(volume, device(), quality).render(camera).pixels,
                               image_of(bead, camera).pixels),
                1.5e-3 + bound_of(quality));
    }
  }
}

TEST_P(Geometry, ASphereOnACoarseGridIsRoundAndHasNoStripes) {
  // Density 1 - r^2/R^2, whose shadow is (4 R / 3) (1 - b^2/R^2)^1.5 at distance b from its centre.
  constexpr double kRadius = 40;
  const Volume sphere = sample_field(Grid::centred({170, 110, 19}, {0.5, 0.8, 5}), [](const Point3D& p) {
    return std::max(0.0, 1 - p.eigen().squaredNorm() / (kRadius * kRadius));
  });
  for (const Quality quality : kQualities) {
    const Projector projector(sphere, device(), quality);
    for (const Point3D source : {Point3D{750, 0, 0}, {0, 750, 0}, {0, 0, 750}}) {
      for (const Vector3D up : {Vector3D{1, 1, 1}, {1e-3, 1e-3, 1}}) {
        const Camera camera = Camera::look_at({1, 501, 0.2, 0.2, 1000}, source, {0, 0, 0}, up);
        const Image line = projector.render(camera);
        for (int row = 0; row < line.height; ++row) {
          const double b = 750 * std::sin(std::atan((row - 250) * 0.2 / 1000)) / kRadius;
          EXPECT_NEAR(line.pixels[row], 4 * kRadius / 3 * std::pow(1 - b * b, 1.5), 0.02 * 4 * kRadius / 3);
          // A stripe would be a dip on the way up to the middle.
          if (row > 0 && row < 240) {
            EXPECT_GT(line.pixels[row], line.pixels[row - 1] - 0.01) << row;
          }
        }
      }
    }
  }
}

TEST_P(Geometry, TheDefaultViewShowsAFarVolumeAndAMissIsZero) {
  const Grid grid = Grid::centred({20, 30, 40}, {2, 2, 2}, {100, 200, -1500});
  const Projector projector(uniform(grid, 0, Unit::hounsfield), device());
  const Image image = projector.render(frame(CArm::around(grid).camera(View::ap), grid, 65));
  EXPECT_NEAR(image.at(32, image.width / 2), 60 * 0.019288, 1e-5);

  const Camera at_origin = CArm{}.camera(View::ap).resized(32, 32);
  EXPECT_FALSE(at_origin.sees(grid));
  EXPECT_THAT(projector.render(at_origin).pixels, ::testing::Each(0));
}

TEST_P(Geometry, RaysThatMissADenseRodDoNotChange) {
  const Grid grid = Grid::centred({60, 60, 60}, {2, 2, 2});
  const auto scene = [&](double rod) {
    return sample_field(
        grid,
        [&](const Point3D& p) {
          if (rod > 0 && std::hypot(p.x - 30, p.y) < 4) return rod;
          return p.eigen().norm() < 50 ? 37.0 : -1000.0;
        },
        Unit::hounsfield);
  };
  const Camera camera = CArm{{64, 48, 2.5, 2.5, 1020}, 750, {}}.camera(20, 10);
  for (const Quality quality : kQualities) {
    // With the same steps. To keep its bound, the volume with the rod would take finer ones.
    const Image plain = Projector(scene(0), device(), quality, nullptr, Stepping::planes).render(camera);
    const Image with_rod =
        Projector(scene(3000), device(), quality, nullptr, Stepping::planes).render(camera);
    const auto rod = static_cast<int>(std::lround(camera.project({30, 0, 0}).column));
    EXPECT_GT(with_rod.at(24, rod) - plain.at(24, rod), 0.3);
    for (int row = 0; row < 48; ++row) {
      for (int column = 0; column < rod - 6; ++column)
        EXPECT_FLOAT_EQ(with_rod.at(row, column), plain.at(row, column));
    }
  }
}

TEST_P(Geometry, AViewHasTheSameBitsInAnyBatchAndOnAnyNumberOfThreads) {
  const Volume ct = make_phantom(4).ct;
  Random random(13);
  std::vector<Camera> cameras;
  // A GPU sorts the views of a batch, and gives a large one larger blocks.
  const int count = device().is_cuda() ? 901 : 7;
  cameras.reserve(count);
  for (int i = 0; i < count; ++i) {
    cameras.push_back(CArm{{70, 37, 6, 9, 850.0 + 40 * (i % 7)}, 750, {}}.camera(random.uniform(-180, 180),
                                                                                 random.uniform(-60, 60)));
  }
  for (const Quality quality : kQualities) {
    std::vector<float> together(cameras.size() * 70 * 37);
    Projector(ct, device(), quality).render(cameras, together);
    const ScopedVariable threads("DRRKIT_THREADS", "3");
    const Projector again(ct, device(), quality);
    for (std::size_t i = 0; i < cameras.size(); ++i) {
      const Image alone = again.render(cameras[i]);
      EXPECT_TRUE(std::equal(alone.pixels.begin(), alone.pixels.end(), &together[i * 70 * 37])) << i;
    }
  }
}

TEST_P(Geometry, ANegatedProjectionMatrixIsTheSameCameraAndANegativeFocalLengthAMirror) {
  const Bead bead{{10, 0, 5}, 6, 1};
  const Projector projector(sample_field(Grid::centred({40, 40, 40}, {2, 2, 2}), bead), device());
  const Camera camera = Camera::look_at({31, 20, 2, 2, 1000}, {100, -700, 50}, {0, 0, 0});
  const Image image = projector.render(camera);
  for (const double sign : {1, -1}) {
    const Camera same =
        Camera::from_projection_matrix(sign * camera.projection_matrix(), 31, 20, 1000, {0, 0, 0});
    EXPECT_LT(relative_error(projector.render(same).pixels, image.pixels), 1e-5);
  }
  Eigen::Matrix3d k = camera.intrinsics();
  k(0, 0) *= -1;
  Image mirrored = projector.render({31, 20, 1000, k, camera.world_from_camera()});
  for (auto row = mirrored.pixels.begin(); row != mirrored.pixels.end(); row += 31)
    std::reverse(row, row + 31);
  EXPECT_LT(relative_error(mirrored.pixels, image.pixels), 1e-5);
}

}  // namespace
}  // namespace drrkit::test
