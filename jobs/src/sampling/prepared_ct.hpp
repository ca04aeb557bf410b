#pragma once

#include <map>
#include <string>
#include <vector>

#include "drrkit/io/note.hpp"
#include "drrkit/renderer/deformation_model.hpp"
#include "jobs/src/sampling/ct_inputs.hpp"
#include "jobs/src/sampling/interior.hpp"
#include "jobs/src/sampling/occupancy.hpp"
#include "renderer/scene/cut_ends.hpp"

namespace drrkit::jobs {

/// One of a job's CTs, ready to draw samples of. The host keeps only coarse copies.
struct PreparedCt {
  Simulator simulator;
  OccupancyGrid occupancy;
  CutEnds cut_ends;
  Volume coarse;  ///< for clipping_warning
  std::optional<InputHashes> hashes;
  Point3D centre;
  std::map<std::string, Point3D> aim_points;  ///< those of the job's aims that it has
  std::vector<Note> warnings;
  Grid grid;
  std::optional<DeformationModel> model;
  double field_margin;                        ///< that of the model
  std::map<std::string, Interior> interiors;  ///< by the target names of the tools that lie in them

  std::size_t bytes() const { return simulator.bytes() + (model ? model->bytes() : 0); }
};

/// Throws FileError, naming the CT, if it cannot be used.
PreparedCt prepare_ct(const Description& job, int volume, Device device, bool with_hashes);
/// The same hashes, without preparing the CT.
InputHashes hash_inputs(const Description& job, int volume);

}  // namespace drrkit::jobs
