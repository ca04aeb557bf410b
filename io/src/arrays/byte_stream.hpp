#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "io/common/input.hpp"

struct z_stream_s;

namespace drrkit::io {

enum class Compression {
  none,
  zlib,         ///< with a gzip or a zlib wrapper
  raw_deflate,  ///< with none, as in DICOM
};

/// The bytes of a file from some offset on, inflated where they are compressed.
class ByteStream {
 public:
  ByteStream(const fs::path& path, std::uint64_t offset, Compression compression);
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;
  ~ByteStream();

  /// Refuses, without reading, a file that is too small to give `count` more bytes.
  void require(std::uint64_t count) const;
  /// Returns less than `count` only at the end.
  std::size_t read_some(char* bytes, std::size_t count);
  void read(char* bytes, std::size_t count);
  std::string read(std::size_t count);
  void skip(std::uint64_t count);
  /// Reads a compressed stream to its end, where its checksum is.
  void finish();

 private:
  void refill();

  InputFile file_;
  std::uint64_t offset_;
  std::unique_ptr<z_stream_s> inflater_;
  std::string input_;
  bool ended_ = false;
};

/// zlib if the file starts as gzip does, else none.
Compression compression_of(const fs::path& path);

}  // namespace drrkit::io
