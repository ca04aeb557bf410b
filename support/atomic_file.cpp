#include "support/atomic_file.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>
#include <system_error>

#include "drrkit/error.hpp"
#include "support/message.hpp"

namespace drrkit {
namespace {

namespace fs = std::filesystem;

using File = std::unique_ptr<std::FILE, decltype([](std::FILE* file) { std::fclose(file); })>;

}  // namespace

void throw_unwritable(const fs::path& path, std::string_view cause) {
  throw FileError(message("cannot write ", path.string(), ": ", cause));
}

void throw_unwritable(const fs::path& path, int error) {
  throw_unwritable(path, std::generic_category().message(error));
}

void write_atomically(const fs::path& path, const std::function<void(const fs::path&)>& write) {
  std::error_code ignored;
  // Write through a symbolic link, as a plain write would, instead of replacing the link.
  const fs::path target = fs::is_symlink(path, ignored) ? fs::weakly_canonical(path, ignored) : path;
  if (fs::is_directory(target, ignored)) throw_unwritable(path, "it is a folder");
  if (fs::is_other(target, ignored)) throw_unwritable(path, "it is not a regular file");
  const fs::path folder = target.has_parent_path() ? target.parent_path() : ".";
  if (!fs::exists(folder, ignored))
    throw_unwritable(path, message("the folder ", folder.string(), " does not exist"));

  const std::string name = path.filename().string();
  constexpr std::size_t kLongestEnding = 64;
  const std::string ending = name.substr(name.size() - std::min(name.size(), kLongestEnding));
  const fs::path temporary = folder / message(".part-", getpid(), "-", std::random_device()(), "-", ending);
  const File file(std::fopen(temporary.c_str(), "wxe"));
  if (!file) throw_unwritable(path, errno);
  try {
    // Its owner may always write the temporary. A file system without modes refuses these calls, harmlessly.
    struct stat old {};
    const bool replaces = stat(target.c_str(), &old) == 0;
    if (replaces) fchmod(fileno(file.get()), (old.st_mode & ACCESSPERMS) | S_IRUSR | S_IWUSR);
    write(temporary);
    if (replaces) fchmod(fileno(file.get()), old.st_mode & ACCESSPERMS);
    if (fsync(fileno(file.get())) != 0 && errno != EINVAL) throw_unwritable(path, errno);
    if (std::rename(temporary.c_str(), target.c_str()) != 0) throw_unwritable(path, errno);
  } catch (...) {
    fs::remove(temporary, ignored);
    throw;
  }
}

void write_atomically(const fs::path& path, std::string_view bytes) {
  write_atomically(path, [&](const fs::path& temporary) {
    const File file(std::fopen(temporary.c_str(), "we"));
    if (!file || std::fwrite(bytes.data(), 1, bytes.size(), file.get()) != bytes.size() ||
        std::fflush(file.get()) != 0) {
      throw_unwritable(path, errno);
    }
  });
}

}  // namespace drrkit
