// The random numbers of one scene. Their order and their use are part of the job format: a change would
// change every data set that is resumed.
#pragma once

#include "jobs/src/sampling/prepared_ct.hpp"

namespace drrkit::jobs {

/// Where an image stands among those of its scene, and that scene's streams.
struct SceneImage {
  enum Purpose : std::uint64_t { kCamera, kTube, kDose };

  SceneImage(const Description& of, std::int64_t sample) : job(of), scene(sample / job.images_per_scene()) {
    const auto within = static_cast<std::size_t>(sample % job.images_per_scene()),
               each = 1 + job.companions.size();
    frame = static_cast<int>(within / each);
    if (within % each > 0) companion = &job.companions[within % each - 1];
  }

  /// A purpose is a number or a name.
  template <typename Key>
  Random random(const Key& purpose) const {
    return {job.seed, static_cast<std::uint64_t>(scene), purpose};
  }
  /// One number, from the stream of its own name.
  double draw(const Range& range, std::string_view name) const {
    return range.varies() ? range.at(random(name).unit()) : range.low;
  }

  const Description& job;
  std::int64_t scene;
  int frame;
  const Companion* companion = nullptr;  ///< null for the main image
};

inline Vector3D draw_in(const Box& box, Random& random) {
  return {box[0].at(random.unit()), box[1].at(random.unit()), box[2].at(random.unit())};
}

inline Point3D draw_point(const Aim& aim, const PreparedCt& ct, const Point3D& otherwise, Random& random) {
  std::vector<Point3D> aim_points;
  for (const std::string& name : aim.names) {
    if (const auto found = ct.aim_points.find(name); found != ct.aim_points.end())
      aim_points.push_back(found->second);
  }
  const Point3D point = aim.box              ? Point3D{} + draw_in(*aim.box, random)
                        : aim_points.empty() ? otherwise
                                             : aim_points[random.below(aim_points.size())];
  return point + draw_in(aim.shift, random);
}

}  // namespace drrkit::jobs
