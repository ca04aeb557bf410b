// The readers of a job file's parts. Each may rely on those above it.
#pragma once

#include "jobs/src/description/field.hpp"

namespace drrkit::jobs {

/// volumes, views, poses and order
void read_volumes(const Field& root, Description& job);
/// detector, physics and materials
void read_imaging(const Field& root, Description& job);
/// camera, orbit and tools
void read_placements(const Field& root, Description& job);
/// targets and output
void read_products(const Field& root, Description& job);

/// For a field that names a file, which is read at once.
inline fs::path file_at(const Field& field, const Description& job) {
  return job.folder / field.path(job.folder);
}

}  // namespace drrkit::jobs
