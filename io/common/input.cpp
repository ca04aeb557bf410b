#include "io/common/input.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <set>
#include <system_error>
#include <utility>

#include "support/text.hpp"

namespace drrkit::io {
namespace {

/// Pads each run of digits to one length, so that plain comparison orders numbers by value.
std::string natural_key(const fs::path& path) {
  constexpr std::size_t kDigits = 20;
  const std::string& name = path.native();
  std::string key;
  for (std::size_t at = 0; at < name.size();) {
    const std::size_t digits = std::min(name.find_first_not_of("0123456789", at), name.size()) - at;
    if (digits > 0) key.append(kDigits - std::min(digits, kDigits), '0');
    key.append(name, at, std::max<std::size_t>(digits, 1));
    at += std::max<std::size_t>(digits, 1);
  }
  return key;
}

}  // namespace

InputFile::InputFile(const fs::path& path)
    // Without O_NONBLOCK, opening a named pipe would wait for ever.
    : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) refuse(std::generic_category().message(errno));
  struct stat status {};
  const bool regular = fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode);
  size_ = status.st_size;
  if (regular && size_ <= kMaxFileBytes) return;
  close(descriptor_);
  if (regular) refuse("it has ", size_ >> 30, " GiB, and the limit for a file is ", kMaxFileBytes >> 30);
  refuse(S_ISDIR(status.st_mode) ? "it is a folder, not a file" : "it is not a regular file");
}

InputFile::~InputFile() {
  close(descriptor_);
}

void InputFile::require(std::uint64_t offset, std::uint64_t count) const {
  if (offset > size_ || count > size_ - offset) {
    refuse("it is cut short: it has ", size_, " bytes and needs at least ", offset + count,
           "; copy it again");
  }
}

void InputFile::read(std::uint64_t offset, char* bytes, std::size_t count) const {
  require(offset, count);
  for (std::size_t done = 0; done < count;) {
    const ssize_t got = pread(descriptor_, bytes + done, count - done, static_cast<off_t>(offset + done));
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) refuse(std::generic_category().message(errno));
    if (got == 0) refuse("it was cut short while being read");
    done += got;
  }
}

std::string InputFile::read(std::uint64_t offset, std::size_t count) const {
  require(offset, count);
  std::string bytes(count, '\0');
  read(offset, bytes.data(), count);
  return bytes;
}

std::string InputFile::head(std::size_t count) const {
  return read(0, std::min<std::uint64_t>(count, size_));
}

std::vector<fs::path> list_files(const fs::path& folder, bool recursive) {
  std::vector<std::pair<std::string, std::string>> found;
  std::set<std::string> visited;  // links may lead to one folder twice, or in a circle
  for (std::vector<fs::path> pending = {folder}; !pending.empty();) {
    const fs::path current = std::move(pending.back());
    pending.pop_back();
    std::error_code error;
    if (!visited.insert(fs::canonical(current, error)).second) continue;
    for (fs::directory_iterator entry(current, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
      std::error_code unknown;
      if (!entry->is_directory(unknown)) {
        found.emplace_back(natural_key(entry->path()), entry->path());
      } else if (recursive && !is_hidden(entry->path())) {
        pending.push_back(entry->path());
      }
      if (found.size() + visited.size() > kMaxFolderFiles) {
        refuse("it holds more than ", kMaxFolderFiles, " files; give the folder of one scan");
      }
    }
    if (error) throw_unreadable(current, error.message());
  }
  std::sort(found.begin(), found.end());
  std::vector<fs::path> files;
  files.reserve(found.size());
  for (auto& entry : found) files.emplace_back(std::move(entry.second));
  return files;
}

bool is_hidden(const fs::path& path) {
  const std::string name = lower(path.filename().native());
  return name.starts_with('.') || name == "thumbs.db" || name == "desktop.ini" || name == "__macosx";
}

bool has_ending(const fs::path& path, std::string_view ending) {
  return lower(path.filename().native()).ends_with(ending);
}

}  // namespace drrkit::io
