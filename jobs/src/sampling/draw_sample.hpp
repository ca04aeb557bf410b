#pragma once

#include "drrkit/jobs/sampler.hpp"
#include "jobs/src/sampling/streams.hpp"

namespace drrkit::jobs {

/// Throws FileError if no view sees enough of the CT.
Sample draw_sample(const Description& job, const PreparedCt& ct, std::int64_t number,
                   const Order::Place& place);

/// Its first step, which gives the camera. `isocentre` is that of the scene's first image.
Sample draw_camera(const SceneImage& image, const PreparedCt& ct, const Order::Place& place,
                   Point3D& isocentre);
/// Its last, after the posture.
void draw_tools(const SceneImage& image, const PreparedCt& ct, const Point3D& isocentre, Sample& sample);

}  // namespace drrkit::jobs
