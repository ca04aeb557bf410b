#include "drrkit/renderer/simulator.hpp"

#include "renderer/scene/backward_pass.hpp"
#include "renderer/scene/tangent_pass.hpp"
#include "support/made_once.hpp"
#include "support/require.hpp"

namespace drrkit {
namespace {

/// The objects' coordinates before their motions.
const Grid& world_grid() {
  return made_once([] { return Grid({1, 1, 1}, Eigen::Matrix4d::Identity()); });
}

Arguments check_call(const PreparedScene& scene, const Views& views, const Exposures& exposures,
                     const Array* gradient) {
  require_that(!views.world_from_index, "a scene's objects are placed by motions, not by world_from_index");
  const std::optional<Deformation>& deformation = exposures.deformation;
  const Arguments arguments(views, &world_grid(),
                            {{"motions", given(exposures.motions)},
                             {"photons", given(exposures.photons)},
                             {.name = "fractions", .array = given(exposures.fractions), .may_be_half = true},
                             {"the displacement", deformation ? &deformation->displacement : nullptr},
                             {"world_from_field", deformation ? &deformation->world_from_field : nullptr},
                             {"the images' gradient", gradient}});
  if (arguments.device() != scene.device) arguments.fail("the simulator is on " + scene.device.name());
  return arguments;
}

template <typename T>
Workspace<T> lay_out(const char* name, const Array& memory, const SceneCall<T>& call, Pass pass,
                     std::size_t more = 0) {
  const std::size_t bytes = Workspace<T>(call.scene, call.pixels, pass, nullptr).scratch.used();
  return {call.scene, call.pixels, pass, check_scratch(name, memory, call.scene.device, bytes + more)};
}

/// Calls `body` with the stages of a forward pass, whose workspace is `record`.
template <typename Body>
void with_stages(const PreparedScene& scene, const Arguments& arguments, const Exposures& exposures,
                 const char* name, const Array& record, Pass pass, Stream stream, const Body& body) {
  require_that(pass != Pass::backward, "a render is a plain or a recorded pass");
  arguments.with_type([&]<typename T>(T) {
    SceneCall<T> call(scene, arguments, exposures);
    const Workspace<T> space = lay_out(name, record, call, pass);
    call.fields.measures = space.trace.field_measures;
    const Queue queue(scene.device, stream, record.data());
    queue.require_context(scene.context);
    body(Stages<T>(queue, call, space));
    scene.keep_for(queue);
  });
}

}  // namespace

Simulator::Simulator(const Scene& scene, const Physics& physics, Device device, Quality quality,
                     Stream stream, std::optional<std::size_t> memory) {
  const Queue queue = Queue::with_own_stream(device, stream);
  check_physics(physics);
  prepared_ = std::make_shared<const PreparedScene>(queue, scene, physics, quality, memory);
}

void Simulator::render(const Views& views, const Exposures& exposures, const SceneOutputs& outputs,
                       const Array& workspace, Pass pass, Stream stream) const {
  with_stages(*prepared_, check_call(*prepared_, views, exposures, nullptr), exposures, "the workspace",
              workspace, pass, stream, [&](const auto& stages) { forward_pass(stages, outputs); });
}

void Simulator::trace(const Views& views, const Exposures& exposures, const Array& paths,
                      const Array& workspace, Pass pass, Stream stream) const {
  with_stages(*prepared_, check_call(*prepared_, views, exposures, nullptr), exposures, "the workspace",
              workspace, pass, stream, [&](const auto& stages) { trace_pass(stages, paths); });
}

void Simulator::backward(const Views& views, const Exposures& exposures, const Array& record,
                         const Array& image_gradient, const SceneGradients& gradients, const Array& workspace,
                         Stream stream) const {
  backward(views, exposures, record, OutputGradients{.images = image_gradient}, gradients, workspace, stream);
}

void Simulator::backward(const Views& views, const Exposures& exposures, const Array& record,
                         const OutputGradients& by_outputs, const SceneGradients& gradients,
                         const Array& workspace, Stream stream) const {
  with_stages(
      *prepared_, check_call(*prepared_, views, exposures, given(by_outputs.images)), exposures, "the record",
      record, Pass::recorded, stream, [&]<typename T>(const Stages<T>& stages) {
        const Workspace<T> space = lay_out(
            "the workspace", workspace, stages.call, Pass::backward,
            gradients.displacement ? deformation_scratch_bytes(0, gradients.displacement->count()) : 0);
        BackwardPass<T>(stages, by_outputs, gradients, space).run();
      });
}

void Simulator::tangent(const Views& views, const Exposures& exposures, const Array& record,
                        const SceneGradients& tangents, const OutputGradients& outputs,
                        const Array& workspace, Stream stream) const {
  with_stages(*prepared_, check_call(*prepared_, views, exposures, nullptr), exposures, "the record", record,
              Pass::recorded, stream, [&](const auto& stages) {
                tangent_pass(stages, tangents, outputs,
                             lay_out("the workspace", workspace, stages.call, Pass::backward));
              });
}

std::size_t Simulator::workspace_bytes(int views, int width, int height, Pass pass, Scalar type) const {
  const int supersampling = prepared_->physics.detector.supersampling;
  Camera::check_detector(width, height, 1);
  Camera::check_detector(width * supersampling, height * supersampling, 1);
  const kernels::ImageBatch size{std::max(views, 0), width, height};
  return type == Scalar::of<double>() ? Workspace<double>(*prepared_, size, pass, nullptr).scratch.used()
                                      : Workspace<float>(*prepared_, size, pass, nullptr).scratch.used();
}

int Simulator::object_count() const {
  return prepared_->objects;
}

const std::vector<Material>& Simulator::materials() const {
  return prepared_->primary.materials();
}

const std::vector<std::string>& Simulator::target_names() const {
  return prepared_->target_names;
}

const std::vector<std::string>& Simulator::landmark_names() const {
  return prepared_->landmark_names;
}

Device Simulator::device() const {
  return prepared_->device;
}

std::vector<std::string> Simulator::warnings() const {
  return prepared_->warnings;
}

std::size_t Simulator::bytes() const {
  return prepared_->bytes;
}

}  // namespace drrkit
