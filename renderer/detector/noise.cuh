// Random numbers that depend only on a seed, a sample and a pixel.
#pragma once

#include "renderer/device/math.cuh"

namespace drrkit::kernels {

/// What a view draws numbers for. Renders repeat by these values, so they must not change.
constexpr unsigned kQuantumNoise = 0, kElectronicNoise = 1, kPhotonHistories = 2;

/// The four words that Philox4x32-10 gives for one counter.
class Noise {
 public:
  /// Draws with different values of `purpose`, such as kQuantumNoise, are independent.
  DRRKIT_SHARED Noise(unsigned long long seed, unsigned long long sample, unsigned pixel, unsigned purpose)
      : words_{pixel, purpose, static_cast<unsigned>(sample), static_cast<unsigned>(sample >> 32)} {
    auto low_key = static_cast<unsigned>(seed), high_key = static_cast<unsigned>(seed >> 32);
    DRRKIT_UNROLL(10)
    for (int round = 0; round < 10; ++round, low_key += 0x9E3779B9U, high_key += 0xBB67AE85U) {
      const unsigned long long first = 0xD2511F53ULL * words_[0], second = 0xCD9E8D57ULL * words_[2];
      words_[0] = static_cast<unsigned>(second >> 32) ^ words_[1] ^ low_key;
      words_[2] = static_cast<unsigned>(first >> 32) ^ words_[3] ^ high_key;
      words_[1] = static_cast<unsigned>(second);
      words_[3] = static_cast<unsigned>(first);
    }
  }

  DRRKIT_SHARED unsigned word(int index) const { return words_[index]; }

  /// Box and Muller's transform.
  DRRKIT_SHARED float normal() const { return sqrt(-2 * log(uniform(0))) * cos(6.2831853F * uniform(1)); }

  template <typename T>
  DRRKIT_SHARED T poisson(T mean) const {
    if (!(mean < 16)) {
      // The Cornish-Fisher series. With these terms, the rounded result has the right mean and variance.
      const T z = normal(), root = sqrt(mean);
      return larger(T(0), floor(mean + root * z + (z * z - 1) / 6 - z * (z * z + 2) / (72 * root) + T(0.5))) +
             mean * 0;
    }
    const auto small_mean = static_cast<float>(mean);
    float count = 0, chance = exp(-small_mean), left = uniform(2) - chance;
    // Rounding may keep the chances from adding up to 1, so the search also ends where they vanish.
    while (left > 0 && chance > 1e-8F) {
      count += 1;
      chance *= small_mean * quick_inverse(count);
      left -= chance;
    }
    return count;
  }

 private:
  /// In (0, 1].
  DRRKIT_SHARED float uniform(int index) const {
    return (static_cast<float>(words_[index]) + 0.5F) * 0x1p-32F;
  }

  unsigned words_[4];
};

}  // namespace drrkit::kernels
