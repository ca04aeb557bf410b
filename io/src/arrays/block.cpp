// Values that lie in one run of bytes, plain or compressed.
#include <libdeflate.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "drrkit/interrupt.hpp"
#include "io/src/arrays/stored_array.hpp"
#include "support/concurrent_load.hpp"
#include "support/parallel.hpp"

namespace drrkit::io {
namespace {

constexpr std::size_t kChunkValues = 1 << 16;  // stays in the cache

/// libdeflate is over twice as fast as zlib, but needs all of its input and output at once. False for
/// anything but one sound stream that fills the output.
bool inflate_whole(std::span<const char> input, char* output, std::size_t bytes) {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  const auto inflate =
      !input.empty() && input[0] == '\x1f' ? libdeflate_gzip_decompress : libdeflate_zlib_decompress;
  return inflater &&
         inflate(inflater.get(), input.data(), input.size(), output, bytes, nullptr) == LIBDEFLATE_SUCCESS;
}

/// Passes on `count` values in chunks, whose stored bytes are at `next(their size)`.
template <typename Next>
void stream_chunks(const SampleType& type, std::size_t count, const Next& next, const Sink& sink) {
  std::vector<float> values;
  for (std::size_t done = 0; done < count; done += values.size()) {
    InterruptCheck::poll();
    values.resize(std::min(kChunkValues, count - done));
    to_floats(next(values.size() * type.bytes), type, values);
    sink(values);
  }
}

/// Streams what is packed as tightly as a label map, and small enough to hold. zlib copies long runs byte by
/// byte, and so takes five times as long over those. False if it has passed on nothing.
bool stream_sparse_block(const Block& block, const SampleType& type, std::size_t count, const Sink& sink) {
  constexpr std::size_t kLeastRatio = 16, kMostBytes = std::size_t{64} << 20;
  const InputFile file(block.path);
  const std::size_t packed = file.size() - block.offset, inflated = block.skip + count * type.bytes;
  if (block.compression != Compression::zlib || packed > inflated / kLeastRatio || inflated > kMostBytes)
    return false;
  std::vector<float> memory = room_for_voxels(inflated / sizeof(float) + 1);
  memory.resize(inflated / sizeof(float) + 1);
  char* at = reinterpret_cast<char*>(memory.data());
  if (!inflate_whole(file.read(block.offset, packed), at, inflated)) return false;
  at += block.skip;
  stream_chunks(
      type, count, [&](std::size_t bytes) { return std::exchange(at, at + bytes); }, sink);
  release_voxels(std::move(memory));
  return true;
}

void stream_block(const Block& block, const SampleType& type, std::size_t count, const Sink& sink) {
  if (stream_sparse_block(block, type, count, sink)) return;
  ByteStream bytes(block.path, block.offset, block.compression);
  bytes.skip(block.skip);
  std::vector<char> stored(std::min(count, kChunkValues) * type.bytes);
  const auto next = [&](std::size_t size) {
    bytes.read(stored.data(), size);
    return stored.data();
  };
  stream_chunks(type, count, next, sink);
  bytes.finish();
}

/// The stored values are inflated into the end of the floats' own memory, and widened from the front. Empty
/// where that would take much more memory, or inflate_whole fails.
std::vector<float> inflate_at_once(const Block& block, const SampleType& type, std::size_t count) {
  const InputFile file(block.path);
  const std::size_t packed = file.size() - block.offset;
  const std::size_t inflated = block.skip + count * type.bytes;
  const std::size_t floats = std::max(count, inflated / sizeof(float) + 1);
  const std::size_t spare = floats * sizeof(float) - inflated;
  if (floats > count + kChunkValues / 2 || packed > std::max(spare, count * sizeof(float) * 2 / 5)) return {};

  require_memory_for(floats);
  std::vector<float> values = room_for_voxels(floats);
  values.resize(floats);
  char* memory = reinterpret_cast<char*>(values.data());
  const std::unique_ptr<char[]> separate_input(packed > spare ? new char[packed] : nullptr);
  char* input = separate_input ? separate_input.get() : memory;
  file.read(block.offset, input, packed);
  if (!inflate_whole({input, packed}, memory + spare, inflated)) return {};
  const std::size_t stored = spare + block.skip;
  std::size_t done = 0;
  const auto source = [&](std::size_t at) { return memory + stored + at * type.bytes; };
  // Chunks that end before the first unread value can be widened side by side.
  while (const std::size_t chunks =
             (std::min(count, (stored + done * type.bytes) / sizeof(float)) - done) / kChunkValues) {
    parallel_for(chunks, [&](std::size_t n) {
      const std::size_t at = done + n * kChunkValues;
      to_floats(source(at), type, std::span(values).subspan(at, kChunkValues));
    });
    done += chunks * kChunkValues;
  }
  for (std::vector<float> chunk; done < count; done += chunk.size()) {
    chunk.resize(std::min(kChunkValues, count - done));
    to_floats(source(done), type, chunk);
    std::ranges::copy(chunk, &values[done]);
  }
  values.resize(count);
  return values;
}

}  // namespace

void attach_block(StoredArray& array, const Block& block) {
  check_size(array.size, array.layers);
  array.type.check();
  const std::size_t count = array.count();
  ByteStream(block.path, block.offset, block.compression).require(block.skip + count * array.type.bytes);
  array.stream = [block, count, type = array.type](const Sink& sink) {
    stream_block(block, type, count, sink);
  };
  if (block.compression == Compression::zlib) {
    array.read_at_once = [block, count, type = array.type] { return inflate_at_once(block, type, count); };
  }
}

}  // namespace drrkit::io
