#pragma once

#include <map>
#include <string>

#include "jobs/src/sampling/ct_files.hpp"
#include "support/message.hpp"

namespace drrkit::jobs {

/// The CRC-32 of what a CT's samples depend on, under "ct", and where the job uses them, "labels" and
/// "landmarks".
using InputHashes = std::map<std::string, std::string>;

/// The names under which a scene's labels hold what is no target.
constexpr const char* kLungs = "lungs that breathe";
inline std::string bone_name(std::size_t number) {
  return message("bone that moves ", number);
}
inline std::string about(const ToolRanges& tool) {
  return "about the tool " + tool.target;
}

/// What the job takes from a CT's files.
struct CtInputs {
  Scene scene;
  std::map<std::string, Point3D> aim_points;

  CtInputs(const Description& job, const CtFiles& files);

  InputHashes hashes() const;
};

}  // namespace drrkit::jobs
