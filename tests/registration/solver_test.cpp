// The normal equations, a step and the covariance, against Eigen's dense algebra.
#include <Eigen/Cholesky>
#include <Eigen/Geometry>

#include "registration/src/covariance.hpp"
#include "registration/src/step.cuh"
#include "tests/common/testing.hpp"

namespace drrkit::test {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;
using kernels::SimilarityTerms;
using kernels::TakeStep;
using kernels::triangle;
using kernels::Unknowns;

MatrixXd random_matrix(Random& random, int rows, int columns) {
  MatrixXd matrix(rows, columns);
  std::generate_n(matrix.data(), matrix.size(), [&] { return random.uniform(-1, 1); });
  return matrix;
}

void pack(const MatrixXd& matrix, double* packed) {
  for (int i = 0; i < matrix.rows(); ++i) {
    for (int j = 0; j <= i; ++j) *packed++ = matrix(i, j);
  }
}

/// Random terms for each view and body, and the dense equations that they add up to.
struct Equations {
  std::vector<SimilarityTerms> terms;
  std::vector<MatrixXd> selections;  ///< each term's parameters among the unknowns
  std::vector<MatrixXd> parts;       ///< each term's Hessian
  MatrixXd hessian, products;
  VectorXd gradient;

  explicit Equations(const Unknowns& shape) {
    Random random(7);
    const int motions = shape.together ? 6 : 6 * shape.bodies,
              count = motions + (shape.fits_intrinsics ? 3 * shape.views : 0);
    hessian = products = MatrixXd::Zero(count, count);
    gradient = VectorXd::Zero(count);
    for (int at = 0; at < shape.views * shape.bodies; ++at) {
      MatrixXd& selection = selections.emplace_back(MatrixXd::Zero(9, count));
      const int motion = shape.together ? 0 : 6 * (at % shape.bodies),
                intrinsics = motions + 3 * (at / shape.bodies);
      selection.block(0, motion, 6, 6).setIdentity();
      if (shape.fits_intrinsics) selection.block(6, intrinsics, 3, 3).setIdentity();
      const MatrixXd jacobian = random_matrix(random, 30, 9), by_patch = random_matrix(random, 9, 12);
      const MatrixXd &part = parts.emplace_back(jacobian.transpose() * jacobian),
                     outer = by_patch * by_patch.transpose();
      const VectorXd sum = by_patch.rowwise().sum();
      SimilarityTerms& term = terms.emplace_back();
      pack(part, term.hessian);
      pack(outer, term.gradient_products);
      std::copy_n(sum.data(), 9, term.gradient);
      hessian += selection.transpose() * part * selection;
      products += selection.transpose() * outer * selection;
      gradient += selection.transpose() * sum;
    }
  }
};

constexpr Unknowns kShapes[] = {
    {1, 1, false, false}, {3, 2, false, false}, {3, 2, true, true}, {3, 2, false, true}};

TEST(NormalEquations, AreAssembledFactoredAndSolvedAsDenseOnesAre) {
  for (const Unknowns& unknowns : kShapes) {
    const Equations dense(unknowns);
    ASSERT_EQ(unknowns.count(), dense.gradient.size());
    // What the sparsity leaves out stays NaN, so reading it would show.
    std::vector<double> packed(triangle(unknowns.count()), NAN);
    const auto expect_lower_triangle = [&](const MatrixXd& expected) {
      for (int i = 0; i < unknowns.count(); ++i) {
        for (int j = 0; j <= i; ++j)
          EXPECT_NEAR(j < unknowns.first_column(i) ? 0 : packed[triangle(i, j)], expected(i, j), 1e-11);
      }
    };
    unknowns.clear(packed.data());
    for (int at = 0; at < std::ssize(dense.terms); ++at)
      unknowns.add(at / unknowns.bodies, at % unknowns.bodies, dense.terms[at].hessian, packed.data());
    expect_lower_triangle(dense.hessian);
    const Eigen::LLT<MatrixXd> cholesky(dense.hessian);
    unknowns.factor(packed.data());
    expect_lower_triangle(cholesky.matrixL());
    VectorXd solution = dense.gradient;
    unknowns.solve(packed.data(), solution.data());
    EXPECT_LT((solution - cholesky.solve(dense.gradient)).norm(), 1e-12);
  }
}

/// One start of one body in one view, whose trial has just been rendered.
class Stepping : public ::testing::Test {
 protected:
  static constexpr Unknowns kUnknowns{1, 1, false, true};
  static constexpr double kRadius = 2, kDamping = 0.01;

  /// Levenberg's step, with a damping that is in proportion to how far a point moves.
  VectorXd damped_solution(double damping) const {
    VectorXd squares = VectorXd::Constant(9, kRadius * kRadius);
    squares.head(3).setOnes();
    const MatrixXd added = (damping * dense.hessian.topLeftCorner(3, 3).trace() * squares).asDiagonal();
    return Eigen::LLT<MatrixXd>(dense.hessian + added).solve(dense.gradient);
  }

  void take_step(double objective, double max_step = 100, double tolerance = 0) {
    terms[TakeStep::trial].objective = objective;
    std::vector<double> scratch(TakeStep::scratch_count(kUnknowns));
    const TakeStep step{.unknowns = kUnknowns,
                        .starts = 1,
                        .is_first = false,
                        .tolerance = tolerance,
                        .max_step = max_step,
                        .views = &view,
                        .shapes = &shape,
                        .states = &state,
                        .motions = motions,
                        .intrinsics = intrinsics,
                        .terms = terms,
                        .body_cameras = &camera,
                        .scratch = scratch.data()};
    step(0);
  }

  /// The trial turns about the body's centre by Cayley's map, and the body's camera moves the other way.
  void expect_trial(const VectorXd& step) const {
    const Eigen::Vector3d centre(10, 20, 30), turn = step.segment(3, 3);
    const Eigen::Matrix3d rotation =
        Eigen::AngleAxisd(2 * std::atan(turn.norm() / 2), turn.normalized()).matrix();
    const Eigen::Vector3d offset = centre - rotation * centre + step.head(3),
                          source = -rotation.transpose() * offset;
    for (int i = 0; i < 3; ++i) {
      EXPECT_NEAR(motions[TakeStep::trial].offset[i], offset[i], 1e-11);
      EXPECT_NEAR(camera.body_from_camera[4 * i + 3], source[i], 1e-5);
      for (int j = 0; j < 3; ++j)
        EXPECT_NEAR(motions[TakeStep::trial].linear.column(j)[i], rotation(i, j), 1e-12);
    }
    EXPECT_NEAR(camera.intrinsics[0], std::exp(step[6]), 1e-6);
    EXPECT_NEAR(camera.intrinsics[2], step[7], 1e-6);
    EXPECT_NEAR(camera.intrinsics[5], step[8], 1e-6);
    EXPECT_NEAR(camera.sdd, 1000 * std::exp(step[6]), 1e-3);
  }

  Equations dense{kUnknowns};
  kernels::Affine<double> identity{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}, {}};
  kernels::ViewGeometry view{identity, identity.linear, 1000};
  kernels::BodyShape shape{{10, 20, 30}, kRadius};
  kernels::SolverState state{.damping = kDamping};
  kernels::Affine<double> motions[2]{identity, identity};
  kernels::IntrinsicsChange intrinsics[2];
  SimilarityTerms terms[2]{{}, dense.terms[0]};
  kernels::BodyCamera camera{};
};

TEST_F(Stepping, AStepSolvesTheDampedEquations) {
  take_step(5);
  expect_trial(damped_solution(kDamping));
  EXPECT_EQ(state.objective, 5);
}

TEST_F(Stepping, ALongStepIsCutAndAShortOneEndsTheSearch) {
  const VectorXd full = damped_solution(kDamping);
  const double mm =
      std::max(full.head(3).cwiseAbs().maxCoeff(), kRadius * full.tail(6).cwiseAbs().maxCoeff());
  take_step(5, mm / 10);
  expect_trial(full / 10);
  EXPECT_EQ(state.done, 0);
  take_step(6, 100, 2 * mm);
  EXPECT_EQ(state.done, 1);
}

TEST_F(Stepping, ARejectedStepIsTakenAgainShorterFromTheBestPlace) {
  take_step(5);
  terms[TakeStep::trial] = {};
  take_step(4);
  expect_trial(damped_solution(TakeStep::kDampingRise * kDamping) / 2);
  take_step(NAN);
  EXPECT_EQ(state.done, 0);
  take_step(5);
  EXPECT_EQ(state.done, 1);
  EXPECT_EQ(state.objective, 5);
  EXPECT_EQ(motions[TakeStep::best].offset.x, 0);
}

TEST(Covariance, IsTheSandwichWithTheStepLeftAndEachViewsBias) {
  for (const bool fits_intrinsics : {false, true}) {
    const Unknowns unknowns{3, 2, false, fits_intrinsics};
    const Equations dense(unknowns);
    Random random(3);
    std::vector<Eigen::Vector3d> biases(6);
    for (Eigen::Vector3d& bias : biases) bias = random.vector(1).eigen();
    const std::vector found = registration::covariances(unknowns, dense.terms, biases);
    const MatrixXd inverse =
        Eigen::LLT<MatrixXd>(dense.hessian).solve(MatrixXd::Identity(unknowns.count(), unknowns.count()));
    for (Eigen::Index body = 0; body < 3; ++body) {
      MatrixXd middle = 4 * dense.products + dense.gradient * dense.gradient.transpose();
      for (const Eigen::Index at : {body, 3 + body}) {
        const VectorXd pull = dense.selections[at].transpose() * dense.parts[at].leftCols(3) * biases[at];
        middle += pull * pull.transpose();
      }
      const MatrixXd sandwich = inverse * middle * inverse;
      EXPECT_LT((found[body] - sandwich.block(6 * body, 6 * body, 6, 6)).norm(), 1e-12);
    }
  }
}

TEST(Covariance, OneViewPassesItsBiasOnAndAFreeDirectionIsHuge) {
  SimilarityTerms terms{};
  for (int p = 0; p < 5; ++p) terms.hessian[triangle(p, p)] = 1 + p;
  terms.gradient_products[triangle(5, 5)] = 1;
  const Eigen::Vector3d bias(1, -2, 3);
  const registration::Covariance found =
      registration::covariances({1, 1, false, false}, {&terms, 1}, {&bias, 1})[0];
  EXPECT_LT((found.topLeftCorner(3, 3) - bias * bias.transpose()).norm(), 1e-12);
  EXPECT_TRUE(found.allFinite());
  EXPECT_GT(found(5, 5), 1e12);
}

}  // namespace
}  // namespace drrkit::test
