#include "renderer/displacement/displacements.hpp"

#include "support/require.hpp"

namespace drrkit {

std::size_t deformation_scratch_bytes(int views, std::size_t gradient_values) {
  return sizeof(kernels::FixedPointSum) *
         (std::size_t{kernels::Displacements<float>::kMeasures} * std::max(views, 1) + gradient_values + 1);
}

template <typename T>
kernels::Displacements<T> check_displacements(const Inputs& inputs, const Deformation& deformation) {
  const Array& array = deformation.displacement;
  const std::int64_t count = array.rank() == 5 ? array.size(0) : 1;
  if (array.rank() < 4 || array.rank() > 5 || array.size(-4) != 3 || (count != 1 && count != inputs.count()))
    inputs.fail("the displacement must be [3, k, j, i] or [B, 3, k, j, i]");
  if (!array.is_dense()) inputs.fail("the displacement must be dense");
  inputs.check_matrices("world_from_field", &deformation.world_from_field, 4);
  const kernels::Displacements<T> fields{
      array.data<T>(), inputs.volumes<const T>("the displacement", array).first.size, static_cast<int>(count),
      matrices_of<T>(&deformation.world_from_field)};
  if (static_cast<std::size_t>(fields.node_count()) > DisplacementField::kMaxNodes)
    inputs.fail(message("a displacement field has at most ", DisplacementField::kMaxNodes, " nodes"));
  return fields;
}

template <typename T>
void measure_displacements(const Queue& queue, const kernels::Displacements<T>& fields, int views) {
  if (!fields.is_on() || views == 0) return;
  // A few fields need more threads each to fill a GPU.
  const int nodes_each = fields.count < 8 ? 8 : 64;
  const kernels::Index threads = queue.on_gpu() ? (fields.node_count() + nodes_each - 1) / nodes_each : 1;
  queue.zero(fields.measures, sizeof(kernels::FixedPointSum) * fields.kMeasures * fields.count);
  queue.for_items(kernels::MeasureDisplacements<T>{fields, threads}, threads * fields.count);
  for (int view = 0; view < views && !queue.on_gpu(); ++view) {
    require_that(kernels::is_finite(fields.reach(view, kernels::Mat3<double>{}).x), "view ", view,
                 ": the displacement is not finite, or world_from_field is singular, not finite, or does not "
                 "end in the row (0, 0, 0, 1)");
  }
}

UploadedField::UploadedField(const Queue& queue, const Grid& grid)
    : values(queue.allocate<float>(3 * grid.voxel_count())),
      placement(queue.allocate<float>(16)),
      deformation{Array(values.get(), {3, grid.size()[2], grid.size()[1], grid.size()[0]}, queue.device()),
                  Array(placement.get(), {4, 4}, queue.device())} {
  const Eigen::Matrix4f by_rows = grid.world_from_index().transpose().cast<float>();
  queue.copy_in(placement.get(), by_rows.data(), sizeof by_rows);
}

UploadedField::UploadedField(const Queue& queue, const DisplacementField& field)
    : UploadedField(queue, field.grid()) {
  queue.copy_in(values.get(), field.values().data(), field.values().size_bytes());
}

template <typename T>
DisplacementGradient<T>::DisplacementGradient(const Inputs& inputs, const Deformation& deformation,
                                              const Array& gradient, kernels::FixedPointSum* sums)
    : count_(gradient.count()), sums_(sums) {
  const Array& field = deformation.displacement;
  const auto side = [&](int axis) { return field.size(axis); };
  const char* name = "the gradient of the displacement";
  values_ = field.rank() == 4 ? inputs.dense<T>(name, gradient, {3, side(1), side(2), side(3)})
                              : inputs.dense<T>(name, gradient, {side(0), 3, side(2), side(3), side(4)});
}

template kernels::Displacements<float> check_displacements(const Inputs&, const Deformation&);
template kernels::Displacements<double> check_displacements(const Inputs&, const Deformation&);
template void measure_displacements(const Queue&, const kernels::Displacements<float>&, int);
template void measure_displacements(const Queue&, const kernels::Displacements<double>&, int);
template class DisplacementGradient<float>;
template class DisplacementGradient<double>;

}  // namespace drrkit
