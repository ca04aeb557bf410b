#include "registration/src/covariance.hpp"

#include <algorithm>

#include "drrkit/geometry/pose.hpp"

namespace drrkit::registration {

std::vector<Covariance> covariances(const kernels::Unknowns& unknowns,
                                    std::span<const kernels::SimilarityTerms> terms,
                                    std::span<const Eigen::Vector3d> biases) {
  const auto symmetric = [](int i, int j) { return kernels::triangle(std::max(i, j), std::min(i, j)); };
  const int count = unknowns.count();
  std::vector<double> hessian(kernels::triangle(count)), products(hessian.size()), step(count);
  for (int i = 0; i < std::ssize(terms); ++i) {
    const int view = i / unknowns.bodies, body = i % unknowns.bodies;
    for (int p = 0; p < unknowns.parameters(); ++p)
      step[unknowns.index(view, body, p)] += terms[i].gradient[p];
    unknowns.add(view, body, terms[i].hessian, hessian.data());
    unknowns.add(view, body, terms[i].gradient_products, products.data());
  }
  unknowns.factor(hessian.data());
  std::vector<Covariance> all(unknowns.bodies, Covariance::Zero());
  for (int body = 0; body < unknowns.bodies; ++body) {
    const auto add_step = [&](std::vector<double> gradient) {
      unknowns.solve(hessian.data(), gradient.data());
      const Twist twist(&gradient[unknowns.index(0, body, 0)]);
      all[body] += twist * twist.transpose();
    };
    add_step(step);
    for (int view = 0; view < unknowns.views; ++view) {
      const int at = view * unknowns.bodies + body;
      std::vector<double> gradient(count);
      for (int p = 0; p < unknowns.parameters(); ++p) {
        for (int q = 0; q < 3; ++q)
          gradient[unknowns.index(view, body, p)] += terms[at].hessian[symmetric(p, q)] * biases[at][q];
      }
      add_step(gradient);
    }
    std::vector<Twist> inverse(count);
    for (int p = 0; p < kernels::kMotionParameters; ++p) {
      std::vector<double> column(count);
      column[unknowns.index(0, body, p)] = 1;
      unknowns.solve(hessian.data(), column.data());
      for (int i = 0; i < count; ++i) inverse[i][p] = column[i];
    }
    for (int i = 0; i < count; ++i) {
      for (int j = 0; j < count; ++j)
        all[body] +=
            kernels::kPatchesPerPixel * products[symmetric(i, j)] * inverse[i] * inverse[j].transpose();
    }
  }
  return all;
}

}  // namespace drrkit::registration
