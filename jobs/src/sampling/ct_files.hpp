#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "jobs/src/description/description.hpp"

namespace drrkit::jobs {

/// A CT's files, as they were read.
class CtFiles {
 public:
  explicit CtFiles(const VolumeEntry& entry);

  /// Copies of the structures that fit `pattern`, under another name.
  void collect(const std::string& pattern, const std::string& name, std::vector<Structure>& structures) const;

  bool has(const std::string& pattern) const { return labels_ && labels_->has(pattern); }

  /// A landmark, or else a structure's centroid. The name has to be known, unless it is `only_landmark`.
  std::optional<Point3D> place(const std::string& name, bool only_landmark) const;

  std::vector<Note> warnings;
  Volume volume;

 private:
  template <typename Loaded>
  Loaded keeping_warnings(const fs::path& path, Loaded loaded) {
    keep_warnings(path, loaded.notes, warnings);
    return loaded;
  }

  std::optional<Labels> labels_;
  std::map<std::string, Point3D> landmarks_;
};

}  // namespace drrkit::jobs
