// A call's displacement fields, from their checks to their gradient.
#pragma once

#include "drrkit/renderer/deformation.hpp"
#include "renderer/device/queue.hpp"
#include "renderer/displacement/node_sums.cuh"
#include "renderer/rays/inputs.hpp"

namespace drrkit {

/// `inputs` must have both of the arrays among its own. The result has yet to be measured.
template <typename T>
kernels::Displacements<T> check_displacements(const Inputs& inputs, const Deformation& deformation);

/// Fills `fields.measures`. On the CPU it throws InvalidArgument for a field that is not valid.
template <typename T>
void measure_displacements(const Queue& queue, const kernels::Displacements<T>& fields, int views);

/// A field on a queue's device, in float32.
struct UploadedField {
  UploadedField(const Queue& queue, const DisplacementField& field);
  /// With room for the values, for the caller to fill.
  UploadedField(const Queue& queue, const Grid& grid);

  Buffer<float> values, placement;
  Deformation deformation;
};

/// The gradient by the fields, to which each part of a scene adds in turn.
template <typename T>
class DisplacementGradient {
 public:
  /// Checks the array. `sums` has room for one more than it has values.
  DisplacementGradient(const Inputs& inputs, const Deformation& deformation, const Array& gradient,
                       kernels::FixedPointSum* sums);

  void clear(const Queue& queue) const { queue.zero(values_, count_ * sizeof(T)); }

  /// `fill(sums)` measures its terms, and then adds at most `most_terms` of them to each sum.
  template <typename Fill>
  void add(const Queue& queue, double most_terms, const Fill& fill) const {
    queue.zero(sums_, (count_ + 1) * sizeof(kernels::FixedPointSum));
    const kernels::NodeSums sums{sums_, {sums_ + count_, most_terms}};
    fill(sums);
    queue.for_items(kernels::ResolveScaledSums<T>{sums.scale, sums_, values_, true}, count_);
  }

 private:
  T* values_;
  std::size_t count_;
  kernels::FixedPointSum* sums_;
};

}  // namespace drrkit
