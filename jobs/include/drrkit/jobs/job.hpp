#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "drrkit/api.hpp"
#include "drrkit/renderer/simulator.hpp"

namespace drrkit {

namespace jobs {
struct Description;
}

/// What a job takes from its caller's memory. Its text names a volume or labels as it would a file.
struct JobObjects {
  std::map<std::string, Volume> volumes{};
  std::map<std::string, Labels> labels{};
  /// In place of the job's camera. It gets the one that the job drew, the CT's grid and a seed, which alone
  /// must decide its result. Several threads may call it.
  std::function<Camera(const Camera&, const Grid&, std::uint64_t)> poses{};
};

/// The description of a data set, whose keys docs/reference/job-keys.md lists. It never changes, so threads
/// may share it.
class DRRKIT_API Job {
 public:
  /// From YAML or JSON, whose paths are relative to `folder`. It reads the pose tables, meshes and spectra,
  /// and no CT. Throws InvalidArgument, naming the line, or FileError.
  explicit Job(std::string_view text, const std::filesystem::path& folder = ".", JobObjects objects = {});

  /// The samples in the data set. Those numbered from here on are further passes, with new draws.
  std::int64_t size() const;
  /// That many samples in a row show one scene: for each frame, the main image and then its companions.
  int images_per_scene() const;
  std::uint64_t seed() const;
  int width() const;
  int height() const;
  Wanted wanted() const;
  /// Its spectra are those that the samples choose among, and a setting that they draw has its greatest
  /// value.
  const Physics& physics() const;

  /// The CTs as the job spells them, with patterns expanded.
  std::vector<std::string> volume_names() const;
  std::vector<std::string> tool_names() const;
  std::vector<std::string> target_names() const;
  std::vector<std::string> landmark_names() const;

  /// It follows the values, and not their layout, order or comments.
  std::string fingerprint() const;
  /// With these two and any objects, another process makes the same job.
  const std::string& text() const;
  const std::filesystem::path& folder() const;

 private:
  friend struct jobs::Description;
  std::shared_ptr<const jobs::Description> description_;
};

/// Reads a job file, whose paths are relative to it. Throws FileError.
DRRKIT_API Job read_job(const std::filesystem::path& path);

}  // namespace drrkit
