#include "io/src/arrays/byte_stream.hpp"

#include <zlib.h>

#include <algorithm>
#include <new>

#include "support/limits.hpp"

namespace drrkit::io {
namespace {

constexpr std::size_t kInputBytes = 1 << 16;
constexpr std::string_view kGzipMagic = "\x1f\x8b";

}  // namespace

ByteStream::ByteStream(const fs::path& path, std::uint64_t offset, Compression compression)
    : file_(path), offset_(offset) {
  file_.require(offset, 0);
  if (compression == Compression::none) return;
  inflater_ = std::make_unique<z_stream>();
  constexpr int kEitherWrapper = 32;
  const int window = compression == Compression::zlib ? MAX_WBITS + kEitherWrapper : -MAX_WBITS;
  if (inflateInit2(inflater_.get(), window) != Z_OK) throw std::bad_alloc();
}

ByteStream::~ByteStream() {
  if (inflater_) inflateEnd(inflater_.get());
}

void ByteStream::require(std::uint64_t count) const {
  if (!inflater_) return file_.require(offset_, count);
  if (count / kBestDeflateRatio > file_.size()) {
    refuse("it is cut short: ", file_.size(), " compressed bytes cannot hold the ", count,
           " that its header declares; copy it again");
  }
}

void ByteStream::refill() {
  input_.resize(std::min<std::uint64_t>(kInputBytes, file_.size() - offset_));
  file_.read(offset_, input_.data(), input_.size());
  offset_ += input_.size();
  inflater_->next_in = reinterpret_cast<Bytef*>(input_.data());
  inflater_->avail_in = input_.size();
}

std::size_t ByteStream::read_some(char* bytes, std::size_t count) {
  if (!inflater_) {
    count = std::min<std::uint64_t>(count, file_.size() - offset_);
    file_.read(offset_, bytes, count);
    offset_ += count;
    return count;
  }
  z_stream& z = *inflater_;
  std::size_t done = 0;
  while (done < count && !ended_) {
    if (z.avail_in == 0) refill();
    z.next_out = reinterpret_cast<Bytef*>(bytes + done);
    z.avail_out = std::min<std::size_t>(count - done, 1 << 30);
    const int status = inflate(&z, Z_NO_FLUSH);
    done = reinterpret_cast<char*>(z.next_out) - bytes;
    if (status == Z_STREAM_END) {
      // Parallel compressors write several gzip members, one after another.
      const std::uint64_t next = offset_ - z.avail_in;
      ended_ = file_.size() - next < 2 || file_.read(next, 2) != kGzipMagic;
      if (!ended_) inflateReset(&z);
    } else if (status == Z_BUF_ERROR) {
      refuse("it is cut short: its compressed data end early; copy it again");
    } else if (status != Z_OK) {
      refuse("its compressed data are damaged (", z.msg != nullptr ? z.msg : "zlib", "); copy it again");
    }
  }
  return done;
}

void ByteStream::read(char* bytes, std::size_t count) {
  require(count);
  if (read_some(bytes, count) < count) {
    refuse("it is cut short: it holds less than its header declares; copy it again");
  }
}

std::string ByteStream::read(std::size_t count) {
  require(count);
  std::string bytes(count, '\0');
  read(bytes.data(), count);
  return bytes;
}

void ByteStream::skip(std::uint64_t count) {
  require(count);
  if (!inflater_) {
    offset_ += count;
    return;
  }
  while (count > 0) count -= read(std::min<std::uint64_t>(count, kInputBytes)).size();
}

void ByteStream::finish() {
  std::string rest(kInputBytes, '\0');
  while (inflater_ && !ended_) read_some(rest.data(), rest.size());
}

Compression compression_of(const fs::path& path) {
  return InputFile(path).head(2) == kGzipMagic ? Compression::zlib : Compression::none;
}

}  // namespace drrkit::io
