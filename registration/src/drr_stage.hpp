#pragma once

#include "registration/src/arena.hpp"
#include "registration/src/level.hpp"
#include "registration/src/saturation.cuh"

namespace drrkit::registration {

/// For kernels::shown_of_metal, at the level whose pixels cover `footprint` mm. It is 0 without metal.
double metal_opacity(const FitInputs& inputs, double footprint);

/// Renders each body in a batch of views, as the detector shows it.
class DrrStage {
 public:
  /// It takes room for `views` images of `pixels` for each body.
  DrrStage(const Queue& queue, Arena& arena, const FitInputs& inputs, double footprint, int views,
           std::size_t pixels, bool wants_jacobians);

  /// `cameras` is [body, view], on the device.
  void render(const kernels::BodyCamera* cameras, int views, int width, int height) const;

  const float* images() const { return all_.images; }        ///< [body, view, row, column]
  const float* jacobians() const { return all_.jacobians; }  ///< [body, view, 6, row, column]

 private:
  struct Planes {
    float *images = nullptr, *jacobians = nullptr;
  };

  const Queue& queue_;
  const FitInputs& inputs_;
  double footprint_;
  Planes all_, metal_;
  const kernels::BodyParts* parts_ = nullptr;
  std::uint8_t* field_scratch_;
};

}  // namespace drrkit::registration
