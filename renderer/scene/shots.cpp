// The Simulator's calls that take shots from the host.
#include "renderer/displacement/displacements.hpp"
#include "renderer/rays/cameras.hpp"
#include "renderer/scene/call.hpp"
#include "support/require.hpp"

namespace drrkit {
namespace {

/// The rays of one launch of a call that waits, which bounds its workspace.
constexpr std::size_t kRaysAtOnce = std::size_t{1} << 23;

/// Shots as they lie at the start of a workspace.
struct PackedShots {
  std::vector<std::int64_t> numbers;  ///< spectra, then samples
  std::vector<float> values;          ///< cameras, then photons, then motions, then settings
  /// Each setting that any shot has: where its [shot, number] begins among the values.
  std::map<std::string, std::size_t> settings;
  bool is_noisy = false, moves = false;

  PackedShots(const PreparedScene& scene, std::span<const Shot> shots) {
    std::vector<Camera> cameras;
    for (const Shot& shot : shots) {
      cameras.push_back(shot.camera);
      numbers.push_back(shot.spectrum);
      is_noisy |= shot.photons.has_value();
      moves |= !shot.motions.empty();
    }
    values = pack_cameras(cameras);
    for (int view = 0; const Shot& shot : shots) {
      const double photons = shot.photons.value_or(scene.physics.photons.value_or(0));
      check_exposure(scene.physics, view++, shot.spectrum, is_noisy ? std::optional(photons) : std::nullopt);
      numbers.push_back(shot.sample);
      values.push_back(static_cast<float>(photons));
    }
    for (const Shot& shot : shots) {
      require_that(shot.motions.empty() || std::ssize(shot.motions) == scene.objects, "a shot has ",
                   shot.motions.size(), " motions, but the scene has ", scene.objects, " objects");
      for (int object = 0; object < scene.objects && moves; ++object) {
        const Eigen::Matrix4f by_rows =
            (shot.motions.empty() ? Pose() : shot.motions[object]).matrix().transpose().cast<float>();
        values.insert(values.end(), by_rows.data(), by_rows.data() + 16);
      }
    }
    for (const Shot& shot : shots) {
      for (const auto& [name, own] : shot.settings) {
        if (settings.try_emplace(name, values.size()).second)
          append(scene.varying.to_vary(name), name, shots);
      }
    }
  }

  void append(const VaryingSetting& setting, const std::string& name, std::span<const Shot> shots) {
    for (int view = 0; view < std::ssize(shots); ++view) {
      const auto own = shots[view].settings.find(name);
      const std::vector<double>& chosen = own != shots[view].settings.end() ? own->second : setting.common;
      setting.check(view, chosen);
      values.insert(values.end(), chosen.begin(), chosen.end());
    }
  }
};

/// One of the results of a call that waits, and on a GPU the memory that it passes through.
template <typename T>
class Result {
 public:
  Result(const Queue& queue, bool is_wanted, std::vector<T>& host, std::size_t views, std::size_t at_once,
         std::vector<std::int64_t> shape)
      : queue_(queue), is_wanted_(is_wanted), host_(host), shape_(std::move(shape)) {
    for (const std::int64_t size : shape_) each_ *= size;
    if (!is_wanted) each_ = 0;
    shape_.insert(shape_.begin(), 0);
    host.resize(views * each_);
    if (queue.on_gpu() && is_wanted) staged_ = queue.allocate<T>(at_once * each_);
  }

  std::optional<Array> array(std::size_t first, std::size_t count) {
    if (!is_wanted_) return std::nullopt;
    shape_[0] = static_cast<std::int64_t>(count);
    return Array(staged_ ? staged_.get() : host_.data() + first * each_, Scalar::of<T>(), queue_.device(),
                 shape_);
  }

  void fetch(std::size_t first, std::size_t count) {
    if (staged_) queue_.copy_out(host_.data() + first * each_, staged_.get(), count * each_ * sizeof(T));
  }

 private:
  const Queue& queue_;
  bool is_wanted_;
  std::vector<T>& host_;
  std::vector<std::int64_t> shape_;
  std::size_t each_ = 1;
  Buffer<T> staged_;
};

}  // namespace

void Simulator::render(std::span<const Shot> shots, std::uint64_t seed, const SceneOutputs& outputs,
                       const Array& workspace, Stream stream,
                       const std::optional<Deformation>& deformation) const {
  if (shots.empty()) return;
  require_that(deformation || std::ranges::none_of(
                                  shots, [](const Shot& shot) { return shot.displacement.has_value(); }),
               "a call that does not wait takes no field from the host; give a Deformation");
  const PackedShots packed(*prepared_, shots);
  const auto count = static_cast<std::int64_t>(shots.size());
  const Camera& first = shots[0].camera;
  auto* numbers = static_cast<std::int64_t*>(
      check_scratch("the workspace", workspace, device(),
                    workspace_bytes(static_cast<int>(count), first.width(), first.height())));
  const auto* cameras = reinterpret_cast<const float*>(numbers + 2 * count);
  const float* photons = cameras + kCameraValues * count;

  std::vector<std::byte> bytes(std::span(packed.numbers).size_bytes() +
                               std::span(packed.values).size_bytes());
  std::ranges::copy(std::as_bytes(std::span(packed.values)),
                    std::ranges::copy(std::as_bytes(std::span(packed.numbers)), bytes.begin()).out);
  Queue(device(), stream, numbers).copy_in(numbers, bytes.data(), bytes.size());

  Exposures exposures{.spectrum = Array(numbers, {count}, device()),
                      .samples = Array(numbers + count, {count}, device()),
                      .seed = seed,
                      .deformation = deformation};
  if (packed.is_noisy) exposures.photons = Array(photons, {count}, device());
  if (packed.moves) exposures.motions = Array(photons + count, {count, prepared_->objects, 4, 4}, device());
  for (const auto& [name, offset] : packed.settings)
    exposures.settings.emplace(
        name, Array(cameras + offset, {count, std::ssize(prepared_->varying.at(name).common)}, device()));
  render(packed_views(cameras, device(), count, first.width(), first.height()), exposures, outputs, workspace,
         Pass::plain, stream);
}

Radiographs Simulator::render(std::span<const Shot> shots, std::uint64_t seed, const Wanted& wanted) const {
  require_that(!shots.empty(), "there is no camera to render");
  const int width = shots[0].camera.width(), height = shots[0].camera.height();
  for (const Shot& shot : shots) require_one_size(shots[0].camera, shot.camera);
  const std::size_t supersampling = prepared_->physics.detector.supersampling;
  const std::size_t at_once = std::clamp<std::size_t>(
      kRaysAtOnce / (supersampling * supersampling * width * height), 1, shots.size());
  const auto bytes = static_cast<std::int64_t>(workspace_bytes(static_cast<int>(at_once), width, height));
  const std::int64_t targets = std::ssize(target_names()), marks = std::ssize(landmark_names());

  const Queue queue = Queue::with_own_stream(device(), prepared_->context);
  const Buffer<std::uint8_t> workspace = queue.allocate<std::uint8_t>(bytes);
  Radiographs host{static_cast<int>(shots.size()), width, height};
  std::tuple results{
      Result(queue, true, host.images, shots.size(), at_once, {1, height, width}),
      Result(queue, wanted.lengths, host.lengths, shots.size(), at_once, {targets, height, width}),
      Result(queue, wanted.masks, host.masks, shots.size(), at_once, {targets, height, width}),
      Result(queue, wanted.shares, host.shares, shots.size(), at_once, {targets, height, width}),
      Result(queue, wanted.landmarks, host.landmarks, shots.size(), at_once, {marks, 2}),
      Result(queue, wanted.landmarks, host.in_view, shots.size(), at_once, {marks}),
      Result(queue, wanted.cut, host.cut, shots.size(), at_once, {1, height, width}),
      Result(queue, prepared_->physics.exposure.has_value(), host.photons, shots.size(), at_once, {}),
      Result(queue, wanted.scatter, host.scatter, shots.size(), at_once, {1, height, width}),
      Result(queue, wanted.scatter && prepared_->monte_carlo, host.scatter_parts, shots.size(), at_once,
             {kernels::kScatterParts, height, width})};
  const auto field_of = [&](std::size_t n) {
    return shots[n].displacement ? shots[n].displacement->values().data() : nullptr;
  };
  for (std::size_t first = 0, count = 0; first < shots.size(); first += count) {
    // The shots of one launch share their field.
    for (count = 1;
         count < std::min(at_once, shots.size() - first) && field_of(first + count) == field_of(first);)
      ++count;
    std::optional<UploadedField> field;
    if (const std::optional<DisplacementField>& own = shots[first].displacement) field.emplace(queue, *own);
    std::apply(
        [&](auto& images, auto&... others) {
          render(shots.subspan(first, count), seed,
                 {images.array(first, count).value(), others.array(first, count)...},
                 Array(workspace.get(), {bytes}, device()), queue.stream(),
                 field ? std::optional(field->deformation) : std::nullopt);
          images.fetch(first, count);
          (others.fetch(first, count), ...);
        },
        results);
  }
  return host;
}

}  // namespace drrkit
