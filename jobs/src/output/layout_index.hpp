#pragma once

#include "jobs/src/description/description.hpp"

namespace drrkit::jobs {

/// Writes COCO's annotations.json or nnU-Net's dataset.json, for all that the manifests list. Other layouts
/// have no such file. Shards take turns, so the last to end leaves the whole list.
void write_index(const Description& job, const fs::path& folder);

}  // namespace drrkit::jobs
