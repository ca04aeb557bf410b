#include "jobs/src/output/changed_inputs.hpp"

#include <sys/stat.h>

namespace drrkit::jobs {
namespace {

/// Of a file, or of a folder and the files in it. Unlike the modification time, the status change time is new
/// also after `mv` and `cp -p`.
bool is_touched_since(const fs::path& path, const timespec& time) {
  const auto is_touched = [&](const fs::path& each) {
    struct stat link {
    }, file{};
    const auto is_later = [&](const timespec& t) {
      return std::pair(t.tv_sec, t.tv_nsec) >= std::pair(time.tv_sec, time.tv_nsec);
    };
    return lstat(each.c_str(), &link) == 0 && stat(each.c_str(), &file) == 0 &&
           (is_later(link.st_ctim) || is_later(file.st_ctim));
  };
  std::error_code no_folder;
  return is_touched(path) || std::any_of(fs::directory_iterator(path, no_folder), {}, is_touched);
}

}  // namespace

void compare_hashes(const Description& job, int volume, const InputHashes& hashes,
                    const ExistingSamples& existing, RunStatus& status) {
  const auto listed = existing.hashes.find(volume);
  if (listed == existing.hashes.end()) return;
  std::vector<std::string> changed;
  for (const auto& entry : hashes) {
    const auto differs = [&](const InputHashes& old) {
      return old.contains(entry.first) && old.at(entry.first) != entry.second;
    };
    if (std::ranges::any_of(listed->second, differs))
      changed.push_back(entry.first == "ct" ? "CT" : entry.first);
  }
  if (changed.empty()) return;
  status.add_notes(
      {{Note::Level::warning,
        one_line(job.volumes[volume].name, " has changed (", io::list_names(changed),
                 ") since some of its samples were written. Those stay, and \"hashes\" in the manifest "
                 "tells them apart; to have all from the new files, write another folder")}});
}

void compare_touched_inputs(const Description& job, const fs::path& folder, const ExistingSamples& existing,
                            RunStatus& status) {
  struct stat begun {};
  if (stat((folder / kIdentityName).c_str(), &begun) != 0) return;
  for (const int volume : existing.volumes) {
    const VolumeEntry& entry = job.volumes[volume];
    const auto is_touched = [&](const fs::path& path) { return is_touched_since(path, begun.st_mtim); };
    if (status.is_stopping) return;
    if (!existing.hashes.contains(volume) ||
        std::ranges::none_of(std::array{entry.ct, entry.labels, entry.label_names, entry.landmarks},
                             is_touched))
      continue;
    try {
      compare_hashes(job, volume, hash_inputs(job, volume), existing, status);
    } catch (const FileError&) {
      continue;  // a run that needs this CT lists it as a failure
    }
  }
}

}  // namespace drrkit::jobs
