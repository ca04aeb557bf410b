#pragma once

#include <Eigen/Core>
#include <vector>

namespace drrkit {

/// Paths through the materials, alone and mixed, from very thin to opaque, on which a sum is tried.
class TrialPaths {
 public:
  /// `attenuation` has a row for each energy of the beam and a column for each material, per mm.
  TrialPaths(const Eigen::ArrayXd& weights, const Eigen::ArrayXXd& attenuation);

  /// For each path, the sum over these energies of weight * exp(-attenuation . lengths).
  Eigen::ArrayXd transmissions(const Eigen::ArrayXd& weights, const Eigen::ArrayXXd& attenuation) const;

 private:
  /// Paths whose lengths double, so that each one's exponentials are the squares of the last one's.
  struct Ladder {
    Eigen::ArrayXd first_lengths;
    int rungs;
  };

  std::vector<Ladder> ladders_;
  int count_ = 0;
};

}  // namespace drrkit
