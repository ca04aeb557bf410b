#include "drrkit/geometry/pose.hpp"

#include <numbers>

#include "tests/common/testing.hpp"

namespace drrkit::test {
namespace {

template <typename A, typename B>
concept Addable = requires(A a, B b) {
  a + b;
};
static_assert(Addable<Point3D, Vector3D> && !Addable<Point3D, Point3D>);

/// The matrix exponential from its definition, which shares nothing with Pose::exp.
Eigen::Matrix4d power_series(const Twist& t) {
  Eigen::Matrix4d generator;
  generator << 0, -t[5], t[4], t[0], t[5], 0, -t[3], t[1], -t[4], t[3], 0, t[2], 0, 0, 0, 0;
  Eigen::Matrix4d sum = Eigen::Matrix4d::Identity();
  Eigen::Matrix4d term = sum;
  for (int n = 1; n < 50; ++n) {
    term = term * generator / n;
    sum += term;
  }
  return sum;
}

TEST(Pose, ExpIsTheMatrixExponentialAndLogUndoesIt) {
  Random random(1);
  for (const double angle : {0.0, 1e-12, 1e-6, 0.0099, 0.0101, 0.5, 2.0, std::numbers::pi - 1e-7}) {
    for (int trial = 0; trial < 20; ++trial) {
      Twist twist;
      twist << random.vector(100).eigen(), random.vector(1).normalized().eigen() * angle;
      const Pose pose = Pose::exp(twist);
      EXPECT_LT((pose.matrix() - power_series(twist)).norm(), 1e-11) << angle;
      EXPECT_LT((pose.log() - twist).norm(), 1e-10) << angle;
    }
  }
}

TEST(Pose, LogOfAHalfTurnGivesThePoseBack) {
  const Pose pose = Pose::from_axis_angle({1, -2, 3}, 180, {10, 20, 30});
  EXPECT_LT((Pose::exp(pose.log()).matrix() - pose.matrix()).norm(), 1e-12);
}

TEST(Pose, TurnsRightHandedlyAboutItsCentre) {
  const Pose pose = Pose::from_axis_angle({0, 0, 2}, 90, {1, 1, 0});
  EXPECT_LT((pose * Point3D{2, 1, 5} - Point3D{1, 2, 5}).norm(), 1e-14);
  EXPECT_LT((pose * Vector3D{1, 0, 0} - Vector3D{0, 1, 0}).norm(), 1e-14);
}

TEST(Pose, ComposesAndInvertsAsMatricesDo) {
  Random random(2);
  for (int trial = 0; trial < 100; ++trial) {
    const Pose a = random.pose(500);
    const Pose b = random.pose(500);
    const Point3D p = random.point(100);
    EXPECT_LT(((a * b).matrix() - a.matrix() * b.matrix()).norm(), 1e-11);
    EXPECT_LT((a.inverse() * (a * p) - p).norm(), 1e-11);
    EXPECT_EQ(Pose::from_matrix(a.matrix()), a);
  }
}

TEST(Pose, MendsRoundedDigitsAndRefusesWhatIsNotRigid) {
  Eigen::Matrix3d typed;
  typed << 0.7071, -0.7071, 0, 0.7071, 0.7071, 0, 0, 0, 1;
  EXPECT_NEAR(Pose(typed, {}).rotation()(0, 0), std::sqrt(0.5), 1e-14);

  EXPECT_ERROR(Pose(1.01 * typed, {}), InvalidArgument, "scaled");
  EXPECT_ERROR(Pose(0 * typed, {}), InvalidArgument, "singular");
  EXPECT_ERROR(Pose(-typed, {}), InvalidArgument, "reflection");
  EXPECT_ERROR(Pose::from_translation({NAN, 0, 0}), InvalidArgument, "NaN");
  EXPECT_ERROR(Pose::from_matrix(Pose::from_translation({1, 2, 3}).matrix().transpose()), InvalidArgument,
               "transposed");
}

}  // namespace
}  // namespace drrkit::test
