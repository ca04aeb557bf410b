// From coarse to fine: the levels, and which candidates go on from one to the next.
#pragma once

#include "registration/src/optimiser.hpp"

namespace drrkit::registration {

/// The bodies of a candidate as one mass, each with the same weight.
struct MassDistribution {
  Point3D centre;
  Eigen::Matrix3d mass_covariance = Eigen::Matrix3d::Zero();

  MassDistribution(const FitInputs& inputs, const Candidate& candidate);
};

/// The mm across an X-ray's field, at a point.
double field_size(const WeightedImage& xray, const Point3D& point);

/// About the middle of what an X-ray shows of a mass: its centre if it is small, or else the field's.
Point3D middle_in_view(const WeightedImage& xray, const Point3D& centre, double size);

/// The levels at which the bodies are fitted, from coarse to fine.
class Schedule {
 public:
  Schedule(const FitInputs& inputs, const Candidate& start, int resolution);

  std::size_t last() const { return footprints_.size() - 1; }
  /// The mm of the bodies that a pixel covers.
  double footprint(std::size_t level) const { return footprints_[level]; }
  /// The mm across what the widest view shows of the bodies.
  double seen() const { return seen_; }
  /// The level that shows whether a fit is right: fine enough to tell, and coarse enough to be free of noise.
  std::size_t judging_level() const { return judging_level(seen_); }
  /// The same for one of the bodies, of which `seen` mm show.
  std::size_t judging_level(double seen) const;

  LevelSettings settings(std::size_t level, bool together = false, bool fits_intrinsics = false) const;

 private:
  std::vector<double> footprints_;
  double seen_ = 0;
};

/// Gives the candidates their objectives and terms at one level, unmoved.
void evaluate(Optimiser& optimiser, const FitInputs& inputs, LevelSettings settings,
              std::span<Candidate> candidates);
Candidate evaluated(Optimiser& optimiser, const FitInputs& inputs, const LevelSettings& settings,
                    Candidate candidate);

/// Whether two candidates are different optima, at a level whose pixels cover `footprint` mm. A shift along a
/// single view's beam does not make them so: that is a shallow valley.
bool are_distinct(const FitInputs& inputs, const Candidate& a, const Candidate& b, double footprint);

/// Keeps the best `count` that are distinct and have over `share` of the first one's objective. Those beyond
/// the limits on the angles go, unless all are.
void keep_best(const FitInputs& inputs, std::vector<Candidate>& candidates, std::size_t count,
               double footprint, double share);

/// Takes candidates through the levels from `first` up to `end`, and drops the poor ones level by level. The
/// best comes first. Those that follow came close, and may have stopped a level sooner.
std::vector<Candidate> refine(Optimiser& optimiser, const FitInputs& inputs,
                              std::vector<Candidate> candidates, const Schedule& schedule, std::size_t first,
                              std::size_t end, bool together, bool fits_intrinsics);

/// The mean correlation of the patches that show a body, over all views.
double score_of(const Candidate& candidate, std::size_t body);

}  // namespace drrkit::registration
