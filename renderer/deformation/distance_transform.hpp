#pragma once

#include <array>
#include <cmath>
#include <vector>

#include "support/parallel.hpp"

namespace drrkit {

/// Farther than any node of a grid is from another.
constexpr float kNoSeed = 1e10F;

/// Takes [k, j, i] values that are 0 at the seeds and else kNoSeed to the Euclidean distance from the nearest
/// seed, in steps. It is Felzenszwalb and Huttenlocher's lower envelope of parabolas, along each axis in
/// turn.
inline void transform_to_distances(std::vector<float>& values, const std::array<int, 3>& size) {
  std::size_t stride = 1;
  for (const int count : size) {
    const std::size_t lines = values.size() / count;
    constexpr std::size_t kLinesEach = 256;
    parallel_for((lines + kLinesEach - 1) / kLinesEach, [&](std::size_t share) {
      struct Parabola {
        double apex, height, from;
      };
      std::vector<Parabola> envelope;
      for (std::size_t line = share * kLinesEach; line < std::min(lines, (share + 1) * kLinesEach); ++line) {
        float* first = &values[line / stride * stride * count + line % stride];
        envelope.clear();
        for (int n = 0; n < count; ++n) {
          Parabola next{static_cast<double>(n), first[n * stride], -HUGE_VAL};
          if (next.height >= kNoSeed) continue;
          for (; !envelope.empty(); envelope.pop_back()) {
            const Parabola& last = envelope.back();
            next.from = ((next.height - last.height) / (next.apex - last.apex) + next.apex + last.apex) / 2;
            if (next.from > last.from) break;
          }
          envelope.push_back(next);
        }
        for (int n = count - 1; n >= 0 && !envelope.empty(); --n) {
          while (envelope.back().from > n) envelope.pop_back();
          const auto [apex, height, from] = envelope.back();
          first[n * stride] = static_cast<float>(height + (n - apex) * (n - apex));
        }
      }
    });
    stride *= count;
  }
  for (float& value : values) value = std::sqrt(value);
}

}  // namespace drrkit
