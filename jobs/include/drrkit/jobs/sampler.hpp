#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "drrkit/api.hpp"
#include "drrkit/io/note.hpp"
#include "drrkit/jobs/job.hpp"
#include "drrkit/renderer/deformation_model.hpp"
#include "drrkit/renderer/simulator.hpp"

namespace drrkit {

namespace jobs {
class CtCache;
}

/// All that is drawn for one X-ray. It depends only on the job and on its number, `shot.sample`.
struct Sample {
  /// Where the C-arm stood. The angles are DICOM's, in degrees.
  struct Arm {
    double primary = 0, secondary = 0, roll = 0;
    double sod = 0;
    Point3D isocentre{};
  };

  Shot shot;
  int volume = 0;                            ///< among Job::volume_names
  std::int64_t view = 0;                     ///< among its volume's: the table's row, or the orbit's step
  std::optional<Arm> arm = std::nullopt;     ///< none for a table of matrices
  std::optional<double> kvp = std::nullopt;  ///< none without a tube
  std::vector<std::optional<Pose>> world_from_tool{};  ///< none for a tool that was left out

  bool misses = false;  ///< a table or an orbit put it where it sees no anatomy

  /// What was drawn for a tool beside its pose.
  struct ToolValues {
    std::string material{};
    bool displaces = false;
    double length = 0, diameter = 0;
    std::vector<Point3D> path{};  ///< of a curved one, in the world, from its tip
  };
  std::vector<ToolValues> tools{};
  std::optional<Posture> posture = std::nullopt;
  double field_spacing = 0, field_margin = 0;  ///< of the DeformationModel that takes the posture
};

/// Samples, with the CTs that they show.
class DRRKIT_API Draw {
 public:
  /// Samples in a row that show one CT.
  struct Run {
    Simulator simulator;
    std::vector<Shot> shots;
    std::optional<DeformationModel> model = std::nullopt;
    std::vector<Posture> postures{};  ///< with a model, for each shot
  };

  const std::vector<Sample>& samples() const { return samples_; }
  /// With these and the noise's seed, the same scenes can be rendered from other cameras.
  const std::vector<Run>& runs() const { return runs_; }
  std::uint64_t seed() const { return seed_; }

  /// The images and what the job wants beside them. It waits for the result.
  Radiographs render() const;
  /// Into float32 arrays on the sampler's device, as Simulator::render does it for shots.
  void render(const SceneOutputs& outputs, const Array& workspace, Stream stream = nullptr) const;
  std::size_t workspace_bytes() const;

 private:
  friend class Sampler;
  std::uint64_t seed_ = 0;
  Wanted wanted_;
  std::vector<Sample> samples_;
  std::vector<Run> runs_;
};

struct SamplerOptions {
  /// The most bytes that the CTs take on the device. By default that is a quarter of all, or what those in
  /// use need.
  std::optional<std::size_t> memory = std::nullopt;
  /// Whether a CT that is done with stays for a later pass, while there is room.
  bool caches = true;
};

/// Draws a job's samples, and keeps their CTs ready on one device. One thread at a time may use it.
class DRRKIT_API Sampler {
 public:
  explicit Sampler(const Job& job, Device device = Device::cpu(), const SamplerOptions& options = {});
  Sampler(Sampler&&) noexcept;
  Sampler& operator=(Sampler&&) noexcept;
  ~Sampler();

  /// The samples from `first` on. It waits for their CTs, and starts to load those from sample `next` on,
  /// which is by default the one after these. Throws FileError for a CT that cannot be used.
  Draw draw(std::int64_t first, int count, std::optional<std::int64_t> next = {});
  /// The samples of these numbers, in this order.
  Draw draw_chosen(std::span<const std::int64_t> numbers);

  /// The warnings since the last call: the readers', once for each CT, and one for a camera within the
  /// anatomy.
  std::vector<Note> take_notes();
  /// What the CTs now take on the device.
  std::size_t bytes() const;

 private:
  friend class jobs::CtCache;
  /// The sample's CT must be in use.
  void add(Draw& draw, std::int64_t number, int volume, std::int64_t view);

  std::unique_ptr<jobs::CtCache> cache_;
};

}  // namespace drrkit
