#include "renderer/core/host_views.hpp"

#include <vector>

#include "support/message.hpp"

namespace drrkit {

UploadedViews upload_views(const Queue& queue, std::span<const Camera> cameras) {
  if (cameras.empty()) throw InvalidArgument("there is no camera to render");
  const Camera& first = cameras.front();
  constexpr int kValues = 16 + 9 + 1;
  std::vector<float> values;
  for (const Camera& camera : cameras) {
    if (camera.width() != first.width() || camera.height() != first.height()) {
      throw InvalidArgument(message("the cameras of a batch must have one image size, but the first is ",
                                    first.width(), "x", first.height(), " and another ", camera.width(), "x",
                                    camera.height()));
    }
    const Eigen::Matrix4d pose = camera.world_from_camera().matrix();
    values.insert(values.end(), pose.data(), pose.data() + 16);
    values.insert(values.end(), camera.intrinsics().data(), camera.intrinsics().data() + 9);
    values.push_back(static_cast<float>(camera.sdd()));
  }
  const Buffer<float> memory = queue.upload<float>(values);
  const auto count = static_cast<std::int64_t>(cameras.size());
  const auto part = [&](int offset, const std::vector<std::int64_t>& shape,
                        const std::vector<std::int64_t>& strides) {
    return Array(memory.get() + offset, Scalar::of<float>(), queue.device(), shape, strides);
  };
  return {memory,
          {.world_from_camera = part(0, {count, 4, 4}, {kValues, 1, 4}),
           .intrinsics = part(16, {count, 3, 3}, {kValues, 1, 3}),
           .width = first.width(),
           .height = first.height(),
           .sdd_by_view = part(25, {count}, {kValues})}};
}

}  // namespace drrkit
