#include <cmath>

#include "drrkit/error.hpp"
#include "geometry/common/views.hpp"
#include "jobs/src/sampling/draw_sample.hpp"
#include "support/require.hpp"

namespace drrkit::jobs {
namespace {

constexpr int kAttempts = 1000;
constexpr double kAnyShare = 1e-9;

/// From the camera of a scene's first image to that of another.
struct CameraChange {
  double primary = 0, secondary = 0;
  Vector3D shift;

  explicit operator bool() const { return primary != 0 || secondary != 0 || shift != Vector3D{}; }
};

CameraChange change_of(const SceneImage& image) {
  const SequenceRanges& sequence = image.job.sequence;
  Random random = image.random("sequence.shift");
  CameraChange change{image.frame * image.draw(sequence.primary, "sequence.primary"),
                      image.frame * image.draw(sequence.secondary, "sequence.secondary"),
                      draw_in(sequence.shift, random) * image.frame};
  if (const Companion* companion = image.companion) {
    change.primary += image.draw(companion->primary, companion->name + ".primary");
    change.secondary += image.draw(companion->secondary, companion->name + ".secondary");
  }
  return change;
}

/// For a camera that no C-arm holds. It turns about the CT's centre.
Camera changed(const Camera& camera, const CameraChange& change, const Point3D& centre) {
  if (!change) return camera;
  const Pose& pose = camera.world_from_camera();
  const Vector3D level = (pose * Vector3D{0, 0, 1}).cross({0, 0, 1});
  return camera.with_pose(
      Pose::from_translation(change.shift) * Pose::from_axis_angle({0, 0, 1}, change.primary, centre) *
      Pose::from_axis_angle(level.norm() > 1e-6 ? level : Vector3D{1, 0, 0}, change.secondary, centre) *
      pose);
}

/// The orbit stops a step short of a whole turn, where it would repeat its first view.
double along_orbit(const Range& orbit, std::int64_t view, std::int64_t views) {
  const bool is_closed = std::fmod(orbit.high - orbit.low, 360) == 0;
  return orbit.at(static_cast<double>(view) /
                  static_cast<double>(is_closed || views == 1 ? views : views - 1));
}

Sample draw_view(const SceneImage& image, const PreparedCt& ct, const Order::Place& place,
                 const CameraChange& change, Random& random) {
  const Description& job = image.job;
  static const PoseTable no_table;
  const std::shared_ptr<const PoseTable>& own = job.volumes[place.volume].poses;
  const PoseTable& table = own ? *own : no_table;
  const auto value = [&](PoseTable::Column column, double otherwise) {
    return table.value_or(column, place.view, otherwise);
  };
  const auto angle = [&](PoseTable::Column column, const Range& range, const std::optional<Range>& orbit) {
    const double drawn = value(column, range.at(random.unit()));
    return orbit ? along_orbit(*orbit, place.view, job.views[place.volume]) : drawn;
  };
  const CameraRanges& ranges = job.camera;
  const View view = ranges.views[static_cast<int>(image.draw(ranges.view, "view"))];
  const double pixel = job.panel.pixel.at(random.unit());
  const Panel panel{job.panel.width, job.panel.height, pixel,
                    job.panel.pixel_height ? image.draw(*job.panel.pixel_height, "pixel_height") : pixel,
                    value(PoseTable::sdd, job.panel.sdd.at(random.unit()))};
  const double usual_sod = CArm{}.sod * panel.sdd / Panel{}.sdd;
  const double turn = angle(PoseTable::primary, ranges.angles.primary, ranges.orbit_primary) + change.primary;
  Sample::Arm arm{
      primary_of(view) + turn,
      angle(PoseTable::secondary, ranges.angles.secondary, ranges.orbit_secondary) + change.secondary,
      angle(PoseTable::roll, ranges.angles.roll, {}),
      value(PoseTable::sod, ranges.sod.value_or(Range{usual_sod, usual_sod}).at(random.unit())),
      draw_point(ranges.aim, ct, ct.centre, random)};
  arm.isocentre = Point3D{value(PoseTable::x, arm.isocentre.x), value(PoseTable::y, arm.isocentre.y),
                          value(PoseTable::z, arm.isocentre.z)} +
                  change.shift;

  const bool has_matrix = table.has_matrices();
  Camera camera = has_matrix ? changed(Camera(panel, table.world_from_camera[place.view]), change, ct.centre)
                             : CArm{panel, arm.sod, arm.isocentre}.camera(view, turn, arm.secondary);
  if (!has_matrix)
    camera = camera.with_pose(camera.world_from_camera() * Pose::from_axis_angle({0, 0, 1}, arm.roll));
  if (table.has(PoseTable::fx)) {
    Eigen::Matrix3d k = table.intrinsics(place.view);
    // A calibration gives a positive focal length, which must not turn a C-arm's columns round.
    if (!has_matrix && view == View::pa) k(0, 0) = -std::abs(k(0, 0));
    camera = Camera(panel.width, panel.height, panel.sdd, k, camera.world_from_camera());
  }
  if (job.panel.cx || job.panel.cy) {
    Eigen::Matrix3d k = camera.intrinsics();
    if (job.panel.cx && !table.has(PoseTable::fx)) k(0, 2) = image.draw(*job.panel.cx, "cx");
    if (job.panel.cy && !table.has(PoseTable::fx)) k(1, 2) = image.draw(*job.panel.cy, "cy");
    camera = Camera(panel.width, panel.height, panel.sdd, k, camera.world_from_camera());
  }
  if (job.objects.poses) {
    camera = changed(job.objects.poses(camera, ct.grid, image.random("poses").bits()), change, ct.centre);
    require_that(camera.width() == panel.width && camera.height() == panel.height,
                 "the function of poses gave a camera of ", camera.width(), "x", camera.height(),
                 " pixels, but the job's detector has ", panel.width, "x", panel.height);
  }
  return {{camera},
          place.volume,
          place.view,
          has_matrix || job.objects.poses ? std::nullopt : std::optional(arm)};
}

/// It leaves `accepted` as it was before the attempt that counts.
Sample draw_seen_view(const SceneImage& image, const PreparedCt& ct, const Order::Place& place,
                      Random& accepted) {
  const Description& job = image.job;
  Random random = accepted;
  const VolumeEntry& entry = job.volumes[place.volume];
  const bool is_prescribed = job.is_prescribed();
  bool sees_enough = false;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    accepted = random;
    Sample sample = draw_view(image, ct, place, {}, random);
    sample.misses =
        !ct.occupancy.is_seen(sample.shot.camera, is_prescribed ? kAnyShare : job.camera.coverage);
    if (is_prescribed) return sample;
    sees_enough |= !sample.misses;
    if (!sample.misses && (job.camera.cut == 1 || ct.cut_ends.share_in(sample.shot.camera) <= job.camera.cut))
      return sample;
  }
  if (sees_enough) {
    throw FileError(one_line("cannot use ", entry.ct.string(), ": its ends cut more than ", job.camera.cut,
                             " of the rays in each of ", kAttempts,
                             " views; make the field smaller, or raise camera.cut"));
  }
  throw FileError(one_line("cannot use ", entry.ct.string(), ": none of ", kAttempts,
                           " views saw enough of its anatomy, whose centre is at (", ct.centre.x, ", ",
                           ct.centre.y, ", ", ct.centre.z, "); check camera.aim, or lower camera.coverage"));
}

}  // namespace

Sample draw_camera(const SceneImage& image, const PreparedCt& ct, const Order::Place& place,
                   Point3D& isocentre) {
  Random accepted = image.random(SceneImage::kCamera);
  Sample first = draw_seen_view(image, ct, place, accepted);
  isocentre = first.arm ? first.arm->isocentre : ct.centre;
  const CameraChange change = change_of(image);
  if (!change) return first;
  Sample sample = draw_view(image, ct, place, change, accepted);
  sample.misses = !ct.occupancy.is_seen(sample.shot.camera, kAnyShare);
  return sample;
}

}  // namespace drrkit::jobs
