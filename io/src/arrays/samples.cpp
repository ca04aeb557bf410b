#include "io/src/arrays/samples.hpp"

#include <unistd.h>

#include "drrkit/geometry/grid.hpp"
#include "io/common/refusal.hpp"
#include "support/concurrent_load.hpp"

namespace drrkit::io {
namespace {

template <typename T>
void convert(const char* bytes, bool big_endian, std::span<float> values) {
  // Two loops, so that the common one vectorises.
  if (big_endian) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = static_cast<float>(load<T>(bytes + i * sizeof(T), true));
    }
    return;
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    T value;
    std::memcpy(static_cast<void*>(&value), bytes + i * sizeof(T), sizeof(T));
    values[i] = static_cast<float>(value);
  }
}

template <typename T1, typename T2, typename T4, typename T8>
void convert_by_size(const char* bytes, const SampleType& type, std::span<float> values) {
  if (type.bytes == 1) convert<T1>(bytes, false, values);
  if (type.bytes == 2) convert<T2>(bytes, type.big_endian, values);
  if (type.bytes == 4) convert<T4>(bytes, type.big_endian, values);
  if (type.bytes == 8) convert<T8>(bytes, type.big_endian, values);
}

}  // namespace

void SampleType::check() const {
  if (bytes != 2 && bytes != 4 && bytes != 8 && (bytes != 1 || kind == Kind::floating)) {
    refuse("its numbers have ", bytes, " bytes each; save it as 16-bit integers or 32-bit floats");
  }
}

void to_floats(const char* bytes, const SampleType& type, std::span<float> values) {
  if (type.kind == SampleType::Kind::unsigned_integer) {
    convert_by_size<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(bytes, type, values);
  } else if (type.kind == SampleType::Kind::signed_integer) {
    convert_by_size<std::int8_t, std::int16_t, std::int32_t, std::int64_t>(bytes, type, values);
  } else {
    convert_by_size<std::uint8_t, Eigen::half, float, double>(bytes, type, values);
  }
}

std::span<float> to_grey(std::span<float> values, std::size_t channels) {
  for (std::size_t at = 0; channels > 1 && at < values.size(); at += channels)
    values[at / channels] = channels < 3 ? values[at] : (values[at] + values[at + 1] + values[at + 2]) / 3;
  return values.first(values.size() / channels);
}

void check_size(const std::array<std::int64_t, 3>& size, std::int64_t layers) {
  const auto [ni, nj, nk] = size;
  if (std::min({ni, nj, nk, layers}) < 1 || std::max({ni, nj, nk, layers}) > Grid::kMaxSide ||
      static_cast<std::uint64_t>(ni * nj * nk * layers) > kMaxVoxels) {
    refuse("its size is ", ni, "x", nj, "x", nk, layers != 1 ? message("x", layers) : "",
           "; each side must be from 1 to ", Grid::kMaxSide, ", with at most ", kMaxVoxels,
           " voxels in all; if the header is sound, crop or downsample the file");
  }
}

void require_memory_for(std::size_t floats) {
  const std::size_t memory = static_cast<std::size_t>(sysconf(_SC_PAGESIZE)) * sysconf(_SC_PHYS_PAGES);
  const std::size_t bytes = floats * sizeof(float);
  if (bytes > memory) {
    refuse("it needs ", bytes >> 20, " MiB, and this machine has ", memory >> 20, "; crop or downsample it");
  }
}

std::vector<float> reserve_floats(std::size_t count) {
  require_memory_for(count);
  std::vector<float> values = room_for_voxels(count);
  values.clear();
  return values;
}

}  // namespace drrkit::io
