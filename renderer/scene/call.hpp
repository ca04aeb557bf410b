// One call's checked arguments, in the forms that the kernels take.
#pragma once

#include "renderer/displacement/displacements.hpp"
#include "renderer/rays/arguments.hpp"
#include "renderer/scene/prepared_scene.hpp"

namespace drrkit {

/// Throws InvalidArgument unless a view may choose this spectrum and number of photons.
void check_exposure(const Physics& physics, int view, std::int64_t spectrum, std::optional<double> photons);

template <typename T>
class SceneCall {
 public:
  /// All three must outlive it.
  SceneCall(const PreparedScene& prepared, const Arguments& checked, const Exposures& exposures);

  /// The rays through an object, whose own coordinates are a grid's indices or, without one, the world's.
  kernels::PinholeRays<T> rays_through(int object, const Grid* grid = nullptr) const;

  /// The address of a dense array of the fractions' shape; null if it was not given.
  T* like_fractions(const char* name, const std::optional<Array>& array) const;
  /// Throws InvalidArgument unless the call has these inputs, and they have derivatives: in the images, if
  /// `of_images`.
  void check_derivatives(const SceneGradients& wanted, bool of_images) const;

  const PreparedScene& scene;
  const Arguments& arguments;
  kernels::PinholeRays<T> pixels;  ///< one ray for each, in the world
  ViewSettings<T> settings;
  bool controls_exposure;
  kernels::PerView<kernels::Index> spectrum{};
  kernels::DetectorModel<T> detector{};
  kernels::Index object_stride = 0;  ///< among the motions
  const Array* fractions = nullptr;
  const std::optional<Deformation>& deformation;
  kernels::Displacements<T> fields{};
  std::optional<kernels::GivenPaths<T>> given;  ///< if the paths are

 private:
  void take_motions(const Array& motions);
  void take_fractions(const std::optional<Array>& array);
  void take_paths(const Exposures& exposures);
  void check_on_host() const;
};

}  // namespace drrkit
