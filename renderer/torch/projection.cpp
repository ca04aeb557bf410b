#include "renderer/torch/projection.hpp"

namespace drrkit::torch {
namespace {

struct Projection : ::torch::autograd::Function<Projection> {
  static Tensor forward(AutogradContext* context, const Tensor& input, const Tensor& placement,
                        const Tensor& first, const Tensor& second, const c10::intrusive_ptr<Setup>& setup,
                        const std::vector<std::int64_t>& shape, bool moves) {
    const Geometry geometry{setup, from_input(placement), from_input(first), from_input(second)};
    const bool is_transposed = !shape.empty();
    // A back projection's record is its images. No derivative reads a volume's values again, so it is not
    // saved.
    const auto [output, record] = is_transposed ? std::pair(geometry.backproject(from_input(input), shape),
                                                            moves ? savable(input) : Tensor())
                                                : geometry.project(from_input(input), moves);
    context->save_for_backward({savable(placement), savable(first), savable(second), record});
    context->saved_data["setup"] = c10::IValue::make_capsule(setup);
    context->saved_data["input"] = input.requires_grad() ? input : Tensor();
    context->saved_data["is_transposed"] = is_transposed;
    return output;
  }

  static variable_list backward(AutogradContext* context, const variable_list& incoming) {
    const variable_list saved = context->get_saved_variables();
    const Geometry geometry{
        c10::static_intrusive_pointer_cast<Setup>(context->saved_data["setup"].toCapsule()),
        from_input(saved[0]), from_input(saved[1]), from_input(saved[2])};
    const Tensor input = context->saved_data["input"].toTensor(), gradient = incoming[0].resolve_neg();
    const bool is_transposed = context->saved_data["is_transposed"].toBool();
    variable_list results;
    if (const Tensor& record = saved[3]; record.defined()) {
      results = without_derivatives(
          is_transposed
              ? geometry.backward(*context, geometry.project(gradient, true).second, record.resolve_neg())
              : geometry.backward(*context, record, gradient),
          {input, saved[0], saved[1], saved[2], gradient});
    }
    results.insert(results.begin(),
                   context->needs_input_grad(0)
                       ? in_graph(geometry, gradient, is_transposed ? at::IntArrayRef() : input.sizes())
                       : Tensor());
    results.resize(7);  // one for each argument of forward
    return results;
  }
};

}  // namespace

Tensor in_graph(const Geometry& geometry, const Tensor& input, at::IntArrayRef shape) {
  const auto& [setup, placement, first, second] = geometry;
  return Projection::apply(as_input(input), as_input(placement), as_input(first), as_input(second), setup,
                           shape.vec(),
                           needs_gradient(placement) || needs_gradient(first) || needs_gradient(second));
}

}  // namespace drrkit::torch
