#pragma once

#include <span>

#include "drrkit/geometry/camera.hpp"
#include "drrkit/renderer/views.hpp"
#include "renderer/core/queue.hpp"

namespace drrkit {

/// Cameras from the host, as float32 matrices on a queue's device.
struct UploadedViews {
  Buffer<float> memory;
  Views views;
};

/// Throws InvalidArgument unless there are cameras, all of one image size.
UploadedViews upload_views(const Queue& queue, std::span<const Camera> cameras);

}  // namespace drrkit
