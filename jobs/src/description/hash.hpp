// Hashes and random numbers whose values are part of the job format. Those of <random> differ between
// standard libraries.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace drrkit::jobs {

/// SplitMix64's step: a bijection in which every bit depends on every other.
constexpr std::uint64_t splitmix64(std::uint64_t x) {
  x += 0x9E3779B97F4A7C15;
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
  return x ^ (x >> 31);
}

/// FNV-1a, against accidents only.
class Checksum {
 public:
  Checksum& add(std::string_view bytes) {
    for (const char byte : bytes) value_ = (value_ ^ static_cast<unsigned char>(byte)) * 0x100000001B3;
    return *this;
  }
  Checksum& add(double number) {
    number += 0.0;  // -0 becomes 0
    return add({reinterpret_cast<const char*>(&number), sizeof number});
  }
  std::uint64_t value() const { return value_; }
  std::string hex() const {
    std::string text;
    for (int shift = 60; shift >= 0; shift -= 4) text += "0123456789abcdef"[(value_ >> shift) & 15];
    return text;
  }

 private:
  std::uint64_t value_ = 0xCBF29CE484222325;
};

/// The numbers for one purpose of one sample. With a stream for each purpose, a job that changes its dose
/// keeps its views.
class Random {
 public:
  Random(std::uint64_t seed, std::uint64_t sample, std::uint64_t purpose)
      : key_(splitmix64(splitmix64(splitmix64(seed) ^ sample) ^ purpose)) {}
  /// For a purpose that has a name.
  Random(std::uint64_t seed, std::uint64_t sample, std::string_view name)
      : Random(seed, sample, Checksum().add(name).value()) {}

  std::uint64_t bits() { return splitmix64(key_ ^ splitmix64(count_++)); }
  /// In [0, 1).
  double unit() { return static_cast<double>(bits() >> 11) * 0x1p-53; }
  std::size_t below(std::size_t count) { return bits() % count; }

 private:
  std::uint64_t key_;
  std::uint64_t count_ = 0;
};

}  // namespace drrkit::jobs
