#include "renderer/scene/call.hpp"

#include "renderer/physics/settings.hpp"
#include "support/require.hpp"

namespace drrkit {

void check_exposure(const Physics& physics, int view, std::int64_t spectrum, std::optional<double> photons) {
  require_that(spectrum >= 0 && spectrum < std::ssize(physics.spectra), "view ", view, " asks for spectrum ",
               spectrum, ", but the physics has ", physics.spectra.size());
  if (!photons) return;
  require_that(*photons > 0 && std::isfinite(*photons), "view ", view,
               " needs a positive number of photons, not ", *photons);
}

template <typename T>
SceneCall<T>::SceneCall(const PreparedScene& prepared, const Arguments& checked, const Exposures& exposures)
    : scene(prepared),
      arguments(checked),
      pixels(arguments.rays<T>()),
      settings(scene.varying, exposures.settings, arguments.device(), pixels.count),
      controls_exposure(scene.physics.exposure && !exposures.photons),
      deformation(exposures.deformation) {
  const Physics& physics = scene.physics;
  const int supersampling = physics.detector.supersampling;
  Camera::check_detector(pixels.width * supersampling, pixels.height * supersampling, 1);
  const kernels::Dose<T> dose{
      .photons = {arguments.dense<T>("photons", exposures.photons, {pixels.count}), 1},
      .samples = {arguments.dense<kernels::Index>("samples", exposures.samples, {pixels.count}), 1},
      .seed = exposures.seed};
  spectrum = {arguments.dense<kernels::Index>("spectrum", exposures.spectrum, {pixels.count}), 1};
  detector =
      scene.detector.model(pixels, dose, settings, physics.photons || physics.exposure || exposures.photons);
  require_that(!exposures.photons || !settings.is_given("exposure"),
               "a view's exposure sets its dose, and so excludes photons");
  require_that(detector.is_noisy || !settings.is_given("electronic_noise"), "electronic noise needs photons");
  check_photons(physics, exposures.photons.has_value());
  if (exposures.motions) take_motions(*exposures.motions);
  require_that(exposures.paths || !exposures.weights, "a spectrum's weights can only be given with paths");
  exposures.paths ? take_paths(exposures) : take_fractions(exposures.fractions);
  if (deformation) {
    require_that(!given, "a displacement goes into the paths, and so cannot be given with them");
    require_that(!scene.live, "a live body takes no displacement; deform its fractions instead");
    fields = check_displacements<T>(arguments, *deformation);
  }
  if (!arguments.device().is_cuda()) check_on_host();
}

template <typename T>
void SceneCall<T>::take_motions(const Array& motions) {
  const int objects = scene.objects;
  const bool is_shared = has_shape(motions, {objects, 4, 4}) || has_shape(motions, {1, objects, 4, 4});
  if (!is_shared && !has_shape(motions, {arguments.count(), objects, 4, 4})) {
    arguments.fail(message("motions must be [", objects, ", 4, 4] or [B, ", objects,
                           ", 4, 4], one for each of the scene's objects"));
  }
  pixels.world_from_index = {motions.data<T>(), is_shared ? 0 : motions.stride(0), motions.stride(-2),
                             motions.stride(-1)};
  pixels.has_motions = true;
  object_stride = motions.stride(-3);
}

template <typename T>
void SceneCall<T>::take_fractions(const std::optional<Array>& array) {
  if (!scene.live) {
    if (array) arguments.fail("the scene has no live body to take fractions");
    return;
  }
  const auto [ni, nj, nk] = scene.live->grid.size();
  const int channels = scene.live->channels;
  if (!array || !(has_shape(*array, {channels, nk, nj, ni}) ||
                  has_shape(*array, {array->size(0), channels, nk, nj, ni}))) {
    arguments.fail(message("the live body needs fractions [", channels, ", ", nk, ", ", nj, ", ", ni, "]"));
  }
  if (scene.monte_carlo && array->type().bits == 16)
    arguments.fail("Monte Carlo takes no fractions of 16 bits");
  arguments.volumes<const void>("the fractions", *array);
  fractions = &*array;
}

template <typename T>
void SceneCall<T>::take_paths(const Exposures& exposures) {
  require_that(!exposures.fractions && !settings.is_given("bone_contrast") && !settings.is_given("densities"),
               "fractions, bone contrast and densities go into the paths, and so cannot be given with them");
  require_that(!scene.monte_carlo, "Monte Carlo scatter follows the scene, and so takes no paths");
  require_that(!exposures.weights || !scene.physics.scatter,
               "scatter follows the physics' own spectra, and so takes no weights");
  require_that(!exposures.weights || !exposures.spectrum, "weights take the place of a choice of spectrum");
  require_that(exposures.has_cameras ||
                   !(scene.physics.scatter || detector.field.falls_off || detector.field.is_shaped),
               "scatter, fall-off and a shaped field need the cameras of the paths");
  const GivenPathsStage& stage = scene.primary.given_paths();
  given = stage.model<T>(
      pixels, arguments.planes<T>("paths", exposures.paths, std::ssize(scene.primary.materials())), spectrum,
      arguments.dense<T>("weights", exposures.weights, {pixels.count, stage.energy_count()}));
}

template <typename T>
T* SceneCall<T>::like_fractions(const char* name, const std::optional<Array>& array) const {
  if (!array) return nullptr;
  const auto side = [&](int axis) { return fractions->size(axis); };
  return fractions->rank() == 4
             ? arguments.dense<T>(name, array, {side(0), side(1), side(2), side(3)})
             : arguments.dense<T>(name, array, {side(0), side(1), side(2), side(3), side(4)});
}

template <typename T>
void SceneCall<T>::check_derivatives(const SceneGradients& wanted, bool of_images) const {
  if (of_images && wanted.intrinsics) {
    require_that(!scene.kernel_scatter && !detector.field.falls_off,
                 "K has no gradient through scatter or fall-off; detach it, or turn those off");
    require_that(
        !detector.field.is_shaped,
        "K has no gradient through a focal spot, a round field, vignetting, or blades that turn or vary; "
        "detach it, or turn those off");
  }
  require_that(!wanted.motions || pixels.has_motions, "a gradient of the motions needs motions");
  require_that(!wanted.fractions || fractions != nullptr, "a gradient of the fractions needs a live body");
  require_that(!wanted.displacement || fields.is_on(), "a gradient of the displacement needs a displacement");
  require_that(!wanted.paths || given, "a gradient of the paths needs paths");
  require_that(!wanted.weights || (given && given->weights != nullptr),
               "a gradient of the weights needs weights");
  require_that(!wanted.photons || (detector.is_noisy && !controls_exposure),
               "a gradient of the photons needs photons");
}

template <typename T>
void SceneCall<T>::check_on_host() const {
  for (int object = 0; object < scene.objects && pixels.has_motions; ++object) {
    const kernels::PinholeRays<T> rays = rays_through(object);
    for (int view = 0; view < rays.count; ++view) {
      require_that(kernels::load_view<T>(rays, view).is_valid(), "view ", view, ": the motion of object ",
                   object, " is singular, not finite, or does not end in the row (0, 0, 0, 1)");
    }
  }
  for (int view = 0; view < pixels.count; ++view) {
    const std::optional<double> photons = detector.dose.photons.at(view, detector.default_photons);
    check_exposure(scene.physics, view, spectrum.at(view, 0),
                   detector.is_noisy && !controls_exposure ? photons : std::nullopt);
    require_that(!given || given->open_signal(view) > 0, "view ", view,
                 ": the weights do not add up to a positive signal");
  }
}

template <typename T>
kernels::PinholeRays<T> SceneCall<T>::rays_through(int object, const Grid* grid) const {
  kernels::PinholeRays<T> rays = pixels.of_object(object, object_stride);
  rays.supersampling = scene.physics.detector.supersampling;
  rays.width *= rays.supersampling;
  rays.height *= rays.supersampling;
  if (grid != nullptr) rays.fixed_world_from_index = placement_of<T>(*grid);
  return rays;
}

template class SceneCall<float>;
template class SceneCall<double>;

}  // namespace drrkit
