// Stored numbers, and how they become floats.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

namespace drrkit::io {

static_assert(std::endian::native == std::endian::little);

template <typename T>
T load(const char* bytes, bool big_endian = false) {
  std::array<char, sizeof(T)> copy;
  std::memcpy(copy.data(), bytes, sizeof(T));
  if (big_endian) std::reverse(copy.begin(), copy.end());
  return std::bit_cast<T>(copy);
}

struct SampleType {
  enum class Kind { unsigned_integer, signed_integer, floating };

  Kind kind = Kind::floating;
  int bytes = 4;
  bool big_endian = false;

  /// Refuses a size that no such number has.
  void check() const;
};

void to_floats(const char* bytes, const SampleType& type, std::span<float> values);

/// Reduces pixels of grey or RGB, with or without alpha, to grey in place, and returns those.
std::span<float> to_grey(std::span<float> values, std::size_t channels);

/// Refuses a block of voxels that is empty or past the limits.
void check_size(const std::array<std::int64_t, 3>& size, std::int64_t layers = 1);

/// Refuses more than the machine's memory holds.
void require_memory_for(std::size_t floats);

/// An empty vector with room for `count` values, after that check.
std::vector<float> reserve_floats(std::size_t count);

}  // namespace drrkit::io
