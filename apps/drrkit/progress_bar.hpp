#pragma once

#include <chrono>
#include <cstdint>

namespace drrkit::app {

/// Progress on standard error: one line that is redrawn on a terminal, and a line now and then in a log.
class ProgressBar {
 public:
  ~ProgressBar() { clear(); }

  /// The rate comes from `written`, the part of `done` that this run did.
  void show(std::int64_t done, std::int64_t written, std::int64_t total);
  /// Makes room for another message.
  void clear();
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  /// In a log: the seconds before the first line, and between lines.
  static constexpr double kFirstLine = 2, kLineInterval = 30;

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double next_line_ = kFirstLine;
  bool is_drawn_ = false;
};

}  // namespace drrkit::app
