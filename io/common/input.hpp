// How every reader opens a file, and how it refuses one. What the headers under io/src mark DRRKIT_API is for
// the jobs library: they are not installed.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "drrkit/error.hpp"
#include "drrkit/io/note.hpp"
#include "support/message.hpp"

namespace drrkit::io {

namespace fs = std::filesystem;

// docs/files.md states these limits.
constexpr std::uint64_t kMaxVoxels = std::uint64_t{1} << 32;
constexpr std::uint64_t kMaxFileBytes = std::uint64_t{64} << 30;
constexpr std::uint64_t kMaxTextBytes = std::uint64_t{16} << 20;
constexpr std::size_t kMaxFolderFiles = 200000;

/// Parsers give the cause alone, and `reading` adds the file's name.
template <typename... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  throw InvalidArgument(message(parts...));
}

/// Control characters and broken UTF-8 become '?', so that a file's text cannot garble a message.
DRRKIT_API std::string printable(std::string_view text, std::size_t longest = 60);

[[noreturn]] DRRKIT_API void throw_unreadable(const fs::path& path, std::string_view cause);

/// Calls `read`, and turns its refusal into a FileError that names `path`.
template <typename Read>
auto reading(const fs::path& path, const Read& read) {
  try {
    return read();
  } catch (const InvalidArgument& error) {
    throw_unreadable(path, error.what());
  }
}

using Notes = std::vector<Note>;

template <typename... Parts>
void inform(Notes& notes, const Parts&... parts) {
  notes.push_back({Note::Level::info, message(parts...)});
}

template <typename... Parts>
void warn(Notes& notes, const Parts&... parts) {
  notes.push_back({Note::Level::warning, message(parts...)});
}

/// A regular file, open for reading at any offset and from any thread.
class DRRKIT_API InputFile {
 public:
  explicit InputFile(const fs::path& path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  std::uint64_t size() const { return size_; }
  /// Refuses the file as cut short unless it holds these bytes.
  void require(std::uint64_t offset, std::uint64_t count) const;
  void read(std::uint64_t offset, char* bytes, std::size_t count) const;
  std::string read(std::uint64_t offset, std::size_t count) const;
  /// The first `count` bytes, or as many as there are.
  std::string head(std::size_t count) const;

 private:
  int descriptor_;
  std::uint64_t size_ = 0;
};

/// The files in a folder, in natural order: 2 comes before 10.
DRRKIT_API std::vector<fs::path> list_files(const fs::path& folder, bool recursive);
/// Whether a file is one that a file manager leaves behind, such as .DS_Store.
DRRKIT_API bool is_hidden(const fs::path& path);
/// "a, b, c and 7 more"
DRRKIT_API std::string list_names(const std::vector<std::string>& names, std::size_t most = 8);

DRRKIT_API std::string lower(std::string_view text);
DRRKIT_API std::string_view trim(std::string_view text);
/// Whether the file's name ends so, in any letter case.
bool has_ending(const fs::path& path, std::string_view ending);

}  // namespace drrkit::io
