#pragma once

#include "registration/src/bank/descriptors.cuh"
#include "registration/src/drr_stage.hpp"

namespace drrkit::registration {

/// The X-ray as another camera at its source would see it, in one tile.
struct Template {
  Eigen::Matrix3d camera_from_template;
  double distance;  ///< from the source to where a pixel has the correlator's size
};

/// Where a template matches a view of the bodies.
struct Peak {
  int view, template_index;
  Eigen::Vector2d shift;  ///< of the template's middle from the view's, in pixels
  double correlation;     ///< summed over the pixels
  double view_energy;     ///< the view's correlation with itself
};

/// Correlates templates of one X-ray with views of the bodies, at every shift. It resets the arena.
class Correlator {
 public:
  /// `inputs` has one X-ray. The bodies lie as in `placed`, and each view has pixels of `footprint` mm at
  /// `distance` from its source. The number of templates is even.
  Correlator(const Queue& queue, Arena& arena, const FitInputs& inputs, const Candidate& placed,
             double footprint, double distance, std::span<const Template> templates);

  /// For each view, and for each of `groups` equal runs of templates, the highest peak. A view is
  /// world_from_camera.
  std::vector<Peak> best_peaks(std::span<const Pose> views, int groups);

  /// The local maxima of the first template's correlation with one view.
  std::vector<Peak> all_peaks(const Pose& view);

  /// The motion that takes the bodies from where they lie to where the X-ray's camera sees them as at the
  /// peak.
  Pose motion_at(const Peak& peak, const Pose& view) const;

 private:
  /// Room for the steps from images to spectra.
  struct Tiles {
    kernels::Vec3<float>* gradients;
    float *spectra, *scratch;
  };

  Tiles take_tiles(std::size_t count, bool is_paired) const;
  void compute_descriptors(const kernels::FindGradients& find, float floor, bool is_paired,
                           const Tiles& tiles) const;
  void transform(const Tiles& tiles, int count) const;
  void render_descriptors(std::span<const Pose> views, const DrrStage& drrs, const Tiles& tiles) const;
  /// The items that transform one tile.
  int items_per_tile() const { return kernels::kTileSide / (queue_.on_gpu() ? 1 : kernels::kCpuLanes); }

  const Queue& queue_;
  Arena& arena_;
  const FitInputs& inputs_;
  const Candidate& placed_;
  double footprint_, distance_;
  std::span<const Template> templates_;
  kernels::LineTransform line_transform_{};
  const float* pair_spectra_;
};

/// The least turn that takes the z axis to `direction`.
Eigen::Matrix3d turn_towards(const Eigen::Vector3d& direction);

}  // namespace drrkit::registration
