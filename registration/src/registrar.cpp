#include "drrkit/registration/registrar.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <mutex>
#include <utility>

#include "drrkit/error.hpp"
#include "drrkit/renderer/scene.hpp"
#include "registration/src/deformable.hpp"
#include "registration/src/verdict.hpp"
#include "support/limits.hpp"
#include "support/message.hpp"

namespace drrkit {

class PreparedBodies {
 public:
  std::vector<registration::RigidBody> bodies;
  std::optional<registration::RigidBody> background;
  std::optional<DeformationModel> model;
  Device device;
  /// The last search's memory, for the next. A search that runs beside another has its own.
  mutable registration::Arena spare;
  mutable std::mutex mutex;

  registration::Arena exchange(registration::Arena arena) const {
    const std::lock_guard lock(mutex);
    return std::exchange(spare, std::move(arena));
  }
};

namespace registration {
namespace {

void check_options(const RegistrationOptions& options) {
  require_within("the search's range in degrees", options.search_degrees, 0, 180);
  require_within("the search's range in mm", options.search_mm, 0, 1000);
  require_within("the number of starts", options.starts.value_or(1), 1, 100000);
  require_within("the resolution", options.resolution, 32, 2048);
}

std::vector<Pose> motions_for(std::size_t bodies, std::span<const Pose> given) {
  if (!given.empty() && given.size() != bodies) {
    throw InvalidArgument(
        message("there are ", given.size(), " motions for ", bodies, " bodies; give one for each"));
  }
  return given.empty() ? std::vector<Pose>(bodies) : std::vector(given.begin(), given.end());
}

std::string name_of_xray(std::size_t index, std::size_t count) {
  return count == 1 ? "the X-ray" : message("X-ray ", index + 1);
}

void check_in_view(const FitInputs& inputs, const Candidate& start) {
  for (std::size_t view = 0; view < inputs.xrays.size(); ++view) {
    bool sees = false;
    for (std::size_t body = 0; body < inputs.bodies.size(); ++body) {
      sees |= inputs.xrays[view].camera.sees(
          inputs.bodies[body]->finest().projector.grid().moved(start.motions[body]));
    }
    if (sees) continue;
    const Point3D centre = start.motions[0] * inputs.bodies[0]->centre(),
                  source = inputs.xrays[view].camera.source();
    throw InvalidArgument(
        message("the start misses the volume: the camera of ", name_of_xray(view, inputs.xrays.size()),
                " has its source at (", source.x, ", ", source.y, ", ", source.z,
                "), and none of its rays meets the anatomy about (", centre.x, ", ", centre.y, ", ", centre.z,
                ") mm, LPS; aim it there, or start from landmarks"));
  }
}

}  // namespace
}  // namespace registration

std::string_view to_string(Similarity similarity) {
  if (similarity == Similarity::ncc) return "ncc";
  return similarity == Similarity::local_ncc ? "local_ncc" : "gradient_ncc";
}

Similarity parse_similarity(std::string_view name) {
  for (const Similarity each : {Similarity::ncc, Similarity::local_ncc, Similarity::gradient_ncc}) {
    if (name == to_string(each)) return each;
  }
  throw InvalidArgument(message("unknown similarity '", name, "'; choose ncc, local_ncc or gradient_ncc"));
}

Registrar::Registrar(const Volume& volume, Device device) : Registrar(std::span(&volume, 1), device) {}

Registrar::Registrar(std::span<const Volume> bodies, Device device) {
  if (bodies.empty()) throw InvalidArgument("there is no volume to register");
  const auto prepared = std::make_shared<PreparedBodies>();
  prepared->device = device;
  for (const Volume& volume : bodies) prepared->bodies.emplace_back(volume, device);
  bodies_ = prepared;
}

Registrar::Registrar(const Body& ct, const std::vector<std::vector<std::string>>& groups, Device device,
                     bool deformable) {
  if (groups.empty()) throw InvalidArgument("there is no group of structures to register");
  const auto prepared = std::make_shared<PreparedBodies>();
  prepared->device = device;
  std::vector<Volume> parts;
  if (deformable) {
    DeformationOptions options;
    for (const std::vector<std::string>& group : groups) options.bones.push_back({group});
    prepared->model.emplace(ct, options, device);
    parts = registration::lift_bones(ct, groups);
  } else {
    for (const Body& part : split(ct, groups)) parts.push_back(part.volume);
  }
  for (const Volume& part : std::span(parts).subspan(1)) prepared->bodies.emplace_back(part, device);
  if (parts[0].max() > air_value(parts[0].unit())) prepared->background.emplace(parts[0], device);
  bodies_ = prepared;
}

Registration Registrar::solve(std::span<const Xray> xrays, const RegistrationOptions& options,
                              std::span<const Pose> start) const {
  using namespace registration;
  const auto began = std::chrono::steady_clock::now();
  check_options(options);
  if (xrays.empty()) throw InvalidArgument("there is no X-ray to register");
  std::vector<WeightedImage> images;
  for (const Xray& xray : xrays)
    images.push_back(WeightedImage::of(xray, name_of_xray(images.size(), xrays.size())));
  FitInputs inputs{images, {}, options.similarity};
  for (const RigidBody& body : bodies_->bodies) inputs.bodies.push_back(&body);
  const Candidate first{motions_for(inputs.bodies.size(), start),
                        std::vector<kernels::IntrinsicsChange>(xrays.size())};
  check_in_view(inputs, first);

  const Queue queue = Queue::with_own_stream(device(), Stream{});
  Arena arena = bodies_->exchange({});
  Optimiser optimiser(queue, arena);
  const auto fit = [&](const FitInputs& given, const Candidate& from) {
    SearchResult found = search(optimiser, given, from, options);
    if (bodies_->model && given.has_background)
      found = follow_bones(optimiser, queue, *bodies_->model, given, found, options);
    return assess(given, found, options.intrinsics);
  };
  Registration result;
  if (bodies_->background) {
    FitInputs whole = inputs;
    whole.bodies.push_back(&*bodies_->background);
    whole.has_background = true;
    Candidate all = first;
    all.motions.push_back(first.motions.front());
    result = fit(whole, all);
  }
  // The X-ray may show nothing like the background.
  if (!result.converged && !(bodies_->model && bodies_->background)) {
    Registration bare = fit(inputs, first);
    if (result.bodies.empty() || bare.score > result.score) result = std::move(bare);
  }
  bodies_->exchange(std::move(arena));
  result.iterations = optimiser.iterations();
  result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
  return result;
}

Registration Registrar::track(std::span<const Xray> xrays, const Registration& previous,
                              const RegistrationOptions& options) const {
  registration::check_options(options);
  std::vector<Pose> start;
  for (const BodyFit& body : previous.bodies) start.push_back(body.motion);
  RegistrationOptions near = options;
  near.starts = 1;
  Registration quick = solve(xrays, near, start);
  if (quick.converged || options.starts == 1) return quick;
  Registration searched = solve(xrays, options, start);
  searched.iterations += quick.iterations;
  searched.seconds += quick.seconds;
  return searched;
}

Image Registrar::render(const Camera& camera, std::span<const Pose> motions) const {
  const std::vector<Pose> moved = registration::motions_for(bodies_->bodies.size(), motions);
  Image sum{camera.width(), camera.height(),
            std::vector<float>(static_cast<std::size_t>(camera.width()) * camera.height())};
  for (std::size_t body = 0; body < moved.size(); ++body) {
    const Image image = bodies_->bodies[body].finest().projector.render(
        camera.with_pose(moved[body].inverse() * camera.world_from_camera()));
    std::ranges::transform(sum.pixels, image.pixels, sum.pixels.begin(), std::plus{});
  }
  return sum;
}

Image Registrar::render(const Registration& result, int view) const {
  if (view < 0 || view >= std::ssize(result.cameras))
    throw InvalidArgument(message("the result has no view ", view));
  std::vector<Pose> motions;
  motions.reserve(result.bodies.size());
  for (const BodyFit& body : result.bodies)
    motions.push_back(result.bodies[0].motion.inverse() * body.motion);
  return render(result.cameras[view], motions);
}

DisplacementField Registrar::field(const Registration& result) const {
  if (!bodies_->model) throw InvalidArgument("only a deformable registrar gives a field");
  std::vector<Pose> motions;
  motions.reserve(result.bodies.size());
  for (const BodyFit& body : result.bodies) motions.push_back(body.motion);
  return registration::whole_field(*bodies_->model, motions, result.rest.value_or(Pose()));
}

int Registrar::body_count() const {
  return static_cast<int>(bodies_->bodies.size());
}

Device Registrar::device() const {
  return bodies_->device;
}

}  // namespace drrkit
