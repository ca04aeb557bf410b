// How every reader opens a file or a folder.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "io/common/refusal.hpp"

namespace drrkit::io {

namespace fs = std::filesystem;

// docs/reference/file-formats.md states these limits.
constexpr std::uint64_t kMaxVoxels = std::uint64_t{1} << 32;
constexpr std::uint64_t kMaxFileBytes = std::uint64_t{64} << 30;
constexpr std::uint64_t kMaxTextBytes = std::uint64_t{16} << 20;
constexpr std::size_t kMaxFolderFiles = 200000;

/// A regular file, open for reading at any offset and from any thread.
class InputFile {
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
std::vector<fs::path> list_files(const fs::path& folder, bool recursive);
/// Whether a file is one that a file manager leaves behind, such as .DS_Store.
bool is_hidden(const fs::path& path);
/// Whether the file's name ends so, in any letter case.
bool has_ending(const fs::path& path, std::string_view ending);

}  // namespace drrkit::io
