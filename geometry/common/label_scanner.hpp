#pragma once

#include <cmath>
#include <cstring>
#include <map>
#include <vector>

#include "drrkit/error.hpp"
#include "drrkit/geometry/labels.hpp"
#include "geometry/common/runs.hpp"
#include "support/limits.hpp"
#include "support/message.hpp"

namespace drrkit {

/// Turns a label map into structures piece by piece, so that a reader never holds the map itself.
class LabelScanner {
 public:
  /// Takes the next voxels: every `stride`-th value.
  void add(std::span<const float> values, std::size_t stride = 1) {
    for (std::size_t at = 0, length = 0; at < values.size(); at += length * stride, position_ += length) {
      const float value = values[at];
      length = 1;
      while (stride == 1 && at + length + kPiece <= values.size() && repeats(&values[at + length]))
        length += kPiece;
      while (at + length * stride < values.size() && values[at + length * stride] == value) ++length;
      const float id = std::round(value);
      if (!(std::abs(value - id) <= 0.01F && id >= 0 && id < kLabelIdLimit)) {
        throw InvalidArgument(message("it has the value ", value,
                                      ", and labels are whole numbers from 0 to 2^24 - 1; ",
                                      "is it a CT, or was it resampled with interpolation?"));
      }
      if (id != 0) extend_runs(runs_[static_cast<int>(id)], position_, length);
    }
  }

  /// Unnamed, in the order of their ids.
  std::vector<Structure> finish() {
    std::vector<Structure> structures;
    structures.reserve(runs_.size());
    for (auto& [id, runs] : runs_) structures.push_back({id, "", std::move(runs)});
    return structures;
  }

 private:
  static constexpr int kPiece = 32;

  /// Whether each value of a piece has the bits of the one before it.
  static bool repeats(const float* piece) {
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): what differs only in its bits is compared again.
    return std::memcmp(piece, piece - 1, kPiece * sizeof(float)) == 0;
  }

  std::map<int, std::vector<Structure::Run>> runs_;
  std::size_t position_ = 0;
};

}  // namespace drrkit
