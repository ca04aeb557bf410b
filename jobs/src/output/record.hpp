// A rendered sample as files, and as its line of the manifest.
#pragma once

#include <string>
#include <vector>

#include "drrkit/jobs/sampler.hpp"
#include "jobs/src/sampling/prepared_ct.hpp"

namespace drrkit::jobs {

/// Single Compton, single Rayleigh and multiple scatter.
constexpr int kScatterPartPlanes = 3;

struct Record {
  /// Names come from the sample's number alone, so no name in a job can lead out of the folder.
  struct File {
    std::string name, bytes;
  };

  std::int64_t id;
  std::vector<File> files;
  std::string line;
};

/// For the `view`th of the rendered samples.
Record make_record(const Description& job, Device device, const Sample& sample, const InputHashes& hashes,
                   const Radiographs& rendered, int view);

std::string tar_name(const Description& job, std::int64_t sample);
/// A record's files and its line, as members of a tar file.
std::string tar_members(const Record& record);

struct ManifestEntry {
  std::int64_t id;
  std::vector<std::string> files;
  std::size_t geometry;  ///< a hash of its camera and its landmarks
  InputHashes hashes;    ///< empty in a line that drrkit 0.1.0 wrote
};
/// Throws InvalidArgument.
ManifestEntry read_line(const std::string& line);

}  // namespace drrkit::jobs
