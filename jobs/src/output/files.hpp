// Writing into a data set's folder. All of it throws FileError, naming the file and the cause.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <string_view>

namespace drrkit::jobs {

/// How long to wait between attempts at a lock.
constexpr std::chrono::milliseconds kRetryAfter{50};

/// Waits that long. Throws Interrupted if the caller is to stop.
void wait_to_retry();

class OpenFile {
 public:
  /// `flags` are open(2)'s.
  OpenFile(std::filesystem::path path, int flags);
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile();

  /// All of it, or none.
  void append(std::string_view bytes);
  void truncate(std::uint64_t size);
  /// A network's file system may report a full disk only here.
  void close();

  /// Locks a range of offsets, or with a count of 0 all, until the file is closed or the process ends in any
  /// way.
  bool try_lock(std::int64_t first, std::int64_t count);

 private:
  [[noreturn]] void fail(int error) const;

  std::filesystem::path path_;
  int descriptor_;
};

/// A file that gets its name only when it is whole. Unlike write_atomically it does not wait for the disk,
/// and its temporary name is always the same, so that a resumed run replaces what a killed one left.
class PendingFile {
 public:
  explicit PendingFile(const std::filesystem::path& path);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  void append(std::string_view bytes) { file_.append(bytes); }
  void commit();

 private:
  std::filesystem::path path_, temporary_;
  OpenFile file_;
};

void make_folders(const std::filesystem::path& folder);

}  // namespace drrkit::jobs
