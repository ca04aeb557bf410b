#include "apps/drrkit/progress_bar.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <iostream>

#include "support/message.hpp"

namespace drrkit::app {

void ProgressBar::show(std::int64_t done, std::int64_t written, std::int64_t total) {
  const bool is_terminal = isatty(STDERR_FILENO) != 0;
  if (total == 0 || (!is_terminal && seconds() < next_line_)) return;
  next_line_ = seconds() + kLineInterval;
  constexpr std::int64_t kWidth = 24;
  const std::int64_t filled = std::min(kWidth, kWidth * done / total);
  std::string line =
      message('[', std::string(filled, '#'), std::string(kWidth - filled, '.'), "] ", done, '/', total);
  if (written > 0) {
    const double rate = static_cast<double>(written) / seconds();
    const long long left = std::llround(static_cast<double>(total - done) / rate);
    line += message(", ", std::fixed, std::setprecision(rate < 100 ? 1 : 0), rate, "/s, ", left / 3600, ':',
                    std::setfill('0'), std::setw(2), left / 60 % 60, ':', std::setw(2), left % 60, " left");
  }
  clear();
  std::cerr << line << (is_terminal ? "" : "\n");
  is_drawn_ = is_terminal;
}

void ProgressBar::clear() {
  if (is_drawn_) std::cerr << "\r\033[K";
  is_drawn_ = false;
}

}  // namespace drrkit::app
