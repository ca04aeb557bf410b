#pragma once

#include <map>
#include <string>
#include <vector>

#include "drrkit/io/note.hpp"
#include "jobs/src/description/description.hpp"
#include "jobs/src/sampling/anatomy.hpp"

namespace drrkit::jobs {

/// One of a job's CTs, ready to draw samples of. It keeps no voxels on the host.
struct Subject {
  Simulator simulator;
  Anatomy anatomy;
  Point3D centre;
  std::map<std::string, Point3D> places;  ///< those of the job's aims that it has
  std::vector<Note> warnings;
};

/// Throws FileError, naming the CT, if it cannot be used.
Subject load_subject(const Description& job, int volume, Device device);

}  // namespace drrkit::jobs
