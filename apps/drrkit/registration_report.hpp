#pragma once

#include <nlohmann/json.hpp>

#include "apps/drrkit/registration_bodies.hpp"
#include "drrkit/io/pose_file.hpp"
#include "drrkit/io/result_file.hpp"

namespace drrkit::app {

/// The files that `register` writes: RESULT.json, and those beside it.
struct ResultFiles {
  std::string json;
  bool wants_jts = false;

  std::filesystem::path beside(const std::string& ending) const {
    return std::filesystem::path(json).replace_extension(ending);
  }
  std::filesystem::path jts(std::size_t body) const { return beside(message("body", body, ".jts")); }
};

/// Collects the results of a run, frame by frame.
class RegistrationReport {
 public:
  RegistrationReport(const ResultFiles& files, const RegistrationBodies& bodies, const Registrar& registrar,
                     bool is_sequence)
      : files_(files), bodies_(bodies), registrar_(registrar), is_sequence_(is_sequence) {}

  /// Prints the verdict, and writes the frame's own files.
  void add(std::span<const Xray> xrays, const Registration& result, std::span<const Pose> start);
  /// Says in the result that the frames after these are missing.
  void stop(std::string_view cause);
  /// Writes the files that are of the whole run. `camera` is the first view's.
  void save(const Camera& camera) const;

 private:
  using Json = nlohmann::ordered_json;

  /// Writes each body's transform and any field, whose names start with `prefix`. Returns the frame's report.
  Json write_frame(const Registration& result, const std::string& prefix) const;
  void save_json() const;

  const ResultFiles& files_;
  const RegistrationBodies& bodies_;
  const Registrar& registrar_;
  bool is_sequence_;
  int frames_ = 0;
  Json json_{{"version", 1}};
  std::vector<PoseRow> rows_;
  Animation animation_;
};

}  // namespace drrkit::app
