#pragma once

#include <map>
#include <string>

#include "jobs/src/description/description.hpp"

namespace drrkit::jobs {

/// Tells whether a listed file is there to its end. A copy that was interrupted, or a power cut, leaves less.
class IntegrityCheck {
 public:
  IntegrityCheck(const Description& job, fs::path folder);

  /// `name` is relative to the folder.
  bool is_whole(const std::string& name);

 private:
  fs::path folder_;
  std::uint64_t tiff_bytes_, image_npy_bytes_, target_npy_bytes_, scatter_parts_npy_bytes_;
  std::map<std::string, bool> tars_;
};

}  // namespace drrkit::jobs
