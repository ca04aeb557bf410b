#include <Eigen/Geometry>
#include <cmath>
#include <numbers>

#include "geometry/common/polyline.hpp"
#include "jobs/src/sampling/draw_sample.hpp"

namespace drrkit::jobs {
namespace {

constexpr int kPathPoints = 32;
/// The first form carries the tip's landmark. While another is chosen, it stays, too thin to show.
constexpr double kUnseen = 1e-6;

/// From the origin along z at first. Its curvature is a few slow waves, of `bend` degrees rms in 100 mm.
std::vector<Point3D> random_curve(double length, double bend, Random random) {
  constexpr int kWaves = 3;
  constexpr double kStep = 4, kShortestWave = 150, kLongestWave = 700, kTurn = 2 * std::numbers::pi;
  std::array<std::array<double, 2>, std::size_t{2} * kWaves> waves{};
  for (auto& [frequency, phase] : waves) {
    frequency = kTurn / std::lerp(kShortestWave, kLongestWave, random.unit());
    phase = kTurn * random.unit();
  }
  const double height = bend * kTurn / 360 / 100 / std::sqrt(kWaves);
  std::vector<Point3D> path{{}};
  Eigen::Quaterniond frame = Eigen::Quaterniond::Identity();
  for (int step = 0; step * kStep < length; ++step) {
    Eigen::Vector3d turn = Eigen::Vector3d::Zero();
    for (int n = 0; n < 2 * kWaves; ++n)
      turn[n % 2] += height * kStep * std::sin(waves[n][0] * step * kStep + waves[n][1]);
    if (turn.norm() > 0) frame = frame * Eigen::AngleAxisd(turn.norm(), turn.normalized());
    path.push_back(path.back() + Vector3D::from(frame * Eigen::Vector3d(0, 0, kStep)));
  }
  return path;
}

class ToolDrawer {
 public:
  ToolDrawer(const SceneImage& image, const PreparedCt& ct, const ToolRanges& ranges, const Sample& sample)
      : image_(image), ct_(ct), ranges_(ranges), sample_(sample) {
    const auto displaces = static_cast<int>(draw(ranges.displaces, "displaces") - ranges.displaces.low);
    form =
        static_cast<int>(draw(ranges.material, "material")) * (ranges.displaces.varies() ? 2 : 1) + displaces;
    values = {ranges.materials[form], ranges.forms[form].displaces, draw(ranges.length, "length"),
              draw(ranges.diameter, "diameter")};
  }

  /// The tool's origin goes to a point, and its z axis where a C-arm at those angles has its detector.
  std::optional<Pose> place(const Point3D& isocentre) {
    Random random = image_.random(ranges_.stream);
    if (random.unit() >= ranges_.probability || ranges_.copy >= count()) return std::nullopt;
    if (image_.companion != nullptr && !image_.companion->has_tools) return std::nullopt;
    const SequenceRanges& sequence = image_.job.sequence;
    // The last frame has the tool where it was drawn, and the earlier ones have it on its way there.
    const double advance = ranges_.fixed || ranges_.kind == ToolRanges::Kind::nodule
                               ? 0
                               : image_.draw(sequence.advance, "sequence.advance");
    const double behind = advance * (sequence.frames - 1 - image_.frame),
                 reach = values.length + advance * (sequence.frames - 1);
    if (!ranges_.along.empty())
      return along(deformed(interior().way(values.diameter, reach, random), reach), behind);

    Pose pose;
    if (!ranges_.fixed) {
      const Eigen::Vector3d angles =
          draw_in({ranges_.angles.primary, ranges_.angles.secondary, ranges_.angles.roll}, random).eigen();
      const Pose turn(CArm{}.camera(angles[0], angles[1]).world_from_camera().rotation(), {});
      const Point3D origin = ranges_.inside.empty()
                                 ? draw_point(ranges_.aim, ct_, isocentre, random)
                                 : deformed({interior().point(values.diameter / 2, random)}, 0)[0];
      pose = Pose::from_translation(origin - Point3D{}) * turn * Pose::from_axis_angle({0, 0, 1}, angles[2]);
    }
    if (ranges_.kind != ToolRanges::Kind::curved)
      return behind == 0 ? pose : pose * Pose::from_translation({0, 0, behind});
    std::vector<Point3D> way = random_curve(reach, draw(ranges_.bend, "bend"), image_.random(key("curve")));
    for (Point3D& point : way) point = pose * point;
    return along(way, behind);
  }

  /// The numbers of "tool_shapes" for one form.
  std::vector<double> shape(const std::optional<Pose>& pose, bool is_seen) const {
    const double thickness =
        (ranges_.diameter.varies() ? values.diameter / ranges_.diameter.high : 1) * (is_seen ? 1 : kUnseen);
    std::vector<Point3D> path = values.path;
    for (Point3D& point : path) point = pose.value_or(Pose()).inverse() * point;
    if (!path.empty()) return tool_shape(path, thickness);
    const double scale = ranges_.kind == ToolRanges::Kind::nodule ? values.diameter / ranges_.diameter.high
                         : ranges_.length.varies()                ? values.length / ranges_.length.high
                                                                  : 1;
    return tool_shape(
        std::array{Point3D{0, 0, scale * ranges_.extent.low}, Point3D{0, 0, scale * ranges_.extent.high}},
        thickness);
  }

  int form;
  Sample::ToolValues values;

 private:
  std::string key(const char* name) const { return ranges_.name + "." + name; }
  double draw(const Range& range, const char* name) const {
    return range.varies() ? image_.draw(range, key(name)) : range.low;
  }
  const Interior& interior() const { return ct_.interiors.at(ranges_.target); }

  /// Each whole number of an even range is as likely as the others.
  double count() const {
    const Range& range = ranges_.count;
    const bool is_even = range.is_even() && range.varies();
    return std::round(
        image_.draw(is_even ? Range{range.low - 0.5, range.high + 0.5} : range, ranges_.target + ".count"));
  }

  /// Places in the CT, where the posture takes them. Of a way, only `reach` mm are needed.
  std::vector<Point3D> deformed(std::vector<Point3D> points, double reach) const {
    if (!ct_.model || !sample_.posture) return points;
    if (reach > 0) points = evenly_along(points, 0, std::min(reach, length_of(points)), 2 * kPathPoints);
    return ct_.model->deform(points, *sample_.posture);
  }

  /// Lays the tool along a way, from `behind` mm on. Its z axis then points at its other end.
  Pose along(const std::vector<Point3D>& way, double behind) {
    const double whole = length_of(way), from = std::min(behind, 0.9 * whole);
    values.length = std::min(values.length, whole - from);
    values.path = evenly_along(way, from, from + values.length, kPathPoints);
    const Eigen::Vector3d chord = (values.path.back() - values.path[0]).eigen();
    return {turn_between(Eigen::Vector3d::UnitZ(), chord).toRotationMatrix(), values.path[0] - Point3D{}};
  }

  const SceneImage& image_;
  const PreparedCt& ct_;
  const ToolRanges& ranges_;
  const Sample& sample_;
};

}  // namespace

void draw_tools(const SceneImage& image, const PreparedCt& ct, const Point3D& isocentre, Sample& sample) {
  if (image.job.tools.empty()) return;
  Shot& shot = sample.shot;
  // A tool that is left out goes far behind the source.
  const Pose away = shot.camera.world_from_camera() * Pose::from_translation({0, 0, -10 * kMaxDistance});
  shot.motions.emplace_back();
  for (const ToolRanges& ranges : image.job.tools) {
    ToolDrawer drawer(image, ct, ranges, sample);
    const std::optional<Pose> pose = drawer.place(isocentre);
    for (int form = 0; form < std::ssize(ranges.forms); ++form) {
      shot.motions.push_back(form == drawer.form || form == 0 ? pose.value_or(away) : away);
      if (ranges.forms[form].is_flexible)
        std::ranges::copy(drawer.shape(pose, form == drawer.form),
                          std::back_inserter(shot.settings["tool_shapes"]));
    }
    sample.world_from_tool.push_back(pose);
    sample.tools.push_back(std::move(drawer.values));
  }
}

}  // namespace drrkit::jobs
