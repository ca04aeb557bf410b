// What the parts of the phantom share. Positions are LPS, in mm. Paired parts are described on the left.
#pragma once

#include <array>
#include <cmath>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "canvas.hpp"
#include "shapes.hpp"

namespace drrkit::phantom {

struct Side {
  const char* name;
  double sign;  ///< of x

  std::string named(const std::string& part) const { return part + "_" + name; }
  Point3D place(const Point3D& left) const { return {sign * left.x, left.y, left.z}; }
  Shape place(Shape left) const { return sign > 0 ? std::move(left) : mirror(std::move(left)); }
};

inline constexpr Side kLeft{"left", 1}, kRight{"right", -1};
inline constexpr std::array kSides{kLeft, kRight};

inline constexpr Tissue kBlood{50};

/// The line through the vertebral bodies, which bows backwards behind the heart.
inline Point3D spine_at(double z) {
  return {0, 32 + 20 * std::cos(z * std::numbers::pi / 200), z};
}

/// The inside of the rib cage, which the lungs fill and the ribs follow.
inline std::vector<Section> chest_wall() {
  return {{-210, 128, -84, 62}, {-170, 134, -88, 70}, {-130, 139, -90, 78}, {-90, 139, -90, 84},
          {-50, 136, -88, 88},  {-10, 132, -83, 89},  {30, 125, -73, 86},   {70, 112, -57, 79},
          {110, 86, -33, 67},   {150, 44, -4, 48}};
}

/// A tree of vessels that spreads from `root` through `space`, and shows within the label `organ`.
void paint_vessel_tree(Canvas& canvas, const Knot& root, const Shape& space, int organ, unsigned seed);

void paint_soft_tissue(Canvas& canvas);
void paint_skeleton(Canvas& canvas);

}  // namespace drrkit::phantom
