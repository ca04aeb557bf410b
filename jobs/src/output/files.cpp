#include "jobs/src/output/files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <thread>
#include <utility>

#include "drrkit/error.hpp"
#include "drrkit/interrupt.hpp"
#include "support/atomic_file.hpp"
#include "support/message.hpp"

namespace drrkit::jobs {

void wait_to_retry() {
  InterruptCheck::poll();
  std::this_thread::sleep_for(kRetryAfter);
}

OpenFile::OpenFile(std::filesystem::path path, int flags)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0 && errno == ENOENT && (flags & O_CREAT) != 0) {
    make_folders(path_.parent_path());
    descriptor_ = open(path_.c_str(), flags | O_CLOEXEC, 0666);
  }
  if (descriptor_ < 0) fail(errno);
}

OpenFile::~OpenFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void OpenFile::fail(int error) const {
  throw_unwritable(path_, error);
}

void OpenFile::append(std::string_view bytes) {
  const off_t before = lseek(descriptor_, 0, SEEK_END);
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
    } else if (const int error = errno; error != EINTR) {
      truncate(before);
      fail(error);
    }
  }
}

void OpenFile::truncate(std::uint64_t size) {
  if (ftruncate(descriptor_, static_cast<off_t>(size)) != 0) fail(errno);
}

void OpenFile::close() {
  if (::close(std::exchange(descriptor_, -1)) != 0 && errno != EINTR) fail(errno);
}

bool OpenFile::try_lock(std::int64_t first, std::int64_t count) {
  struct flock range {};
  range.l_type = F_WRLCK;
  range.l_whence = SEEK_SET;
  range.l_start = first;
  range.l_len = count;
  if (fcntl(descriptor_, F_OFD_SETLK, &range) == 0) return true;
  if (errno == EAGAIN || errno == EACCES) return false;
  throw FileError(message("cannot lock ", path_.string(), ": ", std::generic_category().message(errno),
                          "; use a file system that has locks"));
}

PendingFile::PendingFile(const std::filesystem::path& path)
    : path_(path),
      temporary_(path.parent_path() / ("." + path.filename().string() + ".part")),
      file_(temporary_, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW) {}

PendingFile::~PendingFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void PendingFile::commit() {
  file_.close();
  std::error_code error;
  std::filesystem::rename(temporary_, path_, error);
  if (error) throw_unwritable(path_, error.message());
  temporary_.clear();
}

void make_folders(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw_unwritable(folder, error.message());
}

}  // namespace drrkit::jobs
