#pragma once

#include <numbers>

namespace drrkit {

constexpr double to_radians(double degrees) {
  return degrees * std::numbers::pi / 180;
}

constexpr double to_degrees(double radians) {
  return radians * 180 / std::numbers::pi;
}

}  // namespace drrkit
