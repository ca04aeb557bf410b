#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "drrkit/renderer/simulator.hpp"

namespace drrkit::jobs {

/// Small pictures of samples, side by side, with their targets' outlines and their landmarks in colour.
class ContactSheet {
 public:
  static constexpr int kColumns = 4, kMostTiles = kColumns * kColumns;

  ContactSheet(int width, int height);
  /// The first of the rendered samples.
  void add(const Radiographs& rendered);
  bool empty() const { return tiles_ == 0; }
  std::string png() const;

 private:
  double scale_;
  int width_, height_;  ///< of a tile
  int tiles_ = 0;
  std::vector<std::uint8_t> rgb_;
};

}  // namespace drrkit::jobs
