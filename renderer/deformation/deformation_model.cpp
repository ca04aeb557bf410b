#include "drrkit/renderer/deformation_model.hpp"

#include <Eigen/Geometry>
#include <numbers>

#include "renderer/deformation/anatomy.hpp"
#include "renderer/device/queue.hpp"
#include "renderer/device/readers.hpp"
#include "renderer/device/scratch.hpp"
#include "renderer/rays/inputs.hpp"
#include "support/require.hpp"

namespace drrkit {

static_assert(DeformationModel::kMaxBones == kernels::kMaxBones);

class PreparedDeformation : public std::enable_shared_from_this<PreparedDeformation> {
 public:
  PreparedDeformation(const Queue& queue, AnatomyMaps given)
      : maps(std::move(given)),
        device(queue.device()),
        context(queue.context()),
        bytes(sizeof(float) * (maps.distances.size() + maps.inside_lungs.size())),
        distances_(queue.upload<float>(maps.distances)),
        inside_lungs_(queue.upload<float>(maps.inside_lungs)) {
    for (const auto& [x, y, z] : maps.joints) joints_on_host_.push_back({x, y, z});
    joints_ = queue.upload<kernels::Vec3<double>>(joints_on_host_);
    anatomy = anatomy_with(joints_.get(), distances_.get(), inside_lungs_.get());
    queue.wait();
  }

  /// A backward pass sums the gradient for this many groups of parameters, one at a time.
  int groups() const {
    constexpr int kEach = kernels::ParameterGradient<double>::kCount;
    return (anatomy.parameter_count() + kEach - 1) / kEach;
  }

  /// How a call divides its scratch.
  template <typename T>
  struct Buffers {
    Buffers(const PreparedDeformation& model, std::size_t count, void* memory)
        : scratch(memory),
          seeds(scratch.take<std::int64_t>(count)),
          parameters(scratch.take<float>(count * model.anatomy.parameter_count())),
          waves(scratch.take<kernels::Wave<T>>(count * kernels::Wave<T>::kCount)),
          turns(scratch.take<kernels::BoneTurn<T>>(count * model.anatomy.turn_count())),
          partial_sums(scratch.take<double>(count * Queue::partial_count<kernels::FieldsBackward<T>>(
                                                        model.groups(), model.anatomy.grid.node_count()))) {}
    Scratch scratch;
    std::int64_t* seeds;  ///< these two are for postures from the host
    float* parameters;
    kernels::Wave<T>* waves;
    kernels::BoneTurn<T>* turns;
    double* partial_sums;
  };

  std::size_t scratch_bytes(std::size_t count) const {
    return Buffers<double>(*this, std::max<std::size_t>(count, 1), nullptr).scratch.used();
  }

  template <typename T>
  Buffers<T> buffers(std::size_t count, const Array& scratch) const {
    return {*this, count, check_scratch("scratch", scratch, device, scratch_bytes(count))};
  }

  /// Throws InvalidArgument for parameters past their limits.
  template <typename T>
  void check(const T* values) const {
    using kernels::Anatomy;
    const int wrong = anatomy.wrong_parameter(values);
    if (wrong < 0) return;
    const T value = values[wrong];
    // Each line throws for one kind of parameter, and lets the later kinds pass.
    require_that(wrong != kernels::kWarp, "a warp of ", value, " mm would fold; it must be at most ",
                 values[kernels::kWarpScale] / Anatomy::kScalePerWarp, " mm, a third of warp_scale");
    require_that(wrong != kernels::kWarpScale, "warp_scale is ", value, "; it must be at least ",
                 Anatomy::kStepsPerScale * anatomy.grid.spacing, " mm, three times the model's spacing");
    require_that(wrong >= kernels::kBreathing, "a stretch is ", value, "; it must be from ",
                 1 / Anatomy::kMostStretch, " to ", Anatomy::kMostStretch);
    require_that(wrong == kernels::kBreathing, "the motion of bone ",
                 (wrong - kernels::kFirstBone) / kernels::kBoneParameters, " is not finite");
    require_that(anatomy.lungs.inside != nullptr, "breathing needs the model's lungs; name their structures");
    throw InvalidArgument(message("breathing is ", value, "; these lungs allow at most ",
                                  anatomy.deepest_breath(), " mm either way"));
  }

  /// Checks a call's arrays, prepares its postures, and calls `body(queue, postures, buffers)`.
  template <typename Body>
  void with_postures(const Array& parameters, const Array& seeds, const char* name, const Array& fields,
                     const Array& scratch, Stream stream, const Body& body) const {
    const auto run = [&]<typename T>(T) {
      const std::int64_t count = parameters.rank() == 2 ? parameters.size(0) : 1;
      const auto [ni, nj, nk] = maps.grid.size();
      check_dense("the parameters", parameters, Scalar::of<T>(), device, {count, anatomy.parameter_count()});
      check_dense("the seeds", seeds, Scalar::of<std::int64_t>(), device, {count});
      check_dense(name, fields, Scalar::of<T>(), device, {count, 3, nk, nj, ni});
      if (count == 0) return;
      const Buffers<T> room = buffers<T>(count, scratch);
      const kernels::PreparePostures<T> prepare{
          {anatomy, parameters.data<T>(), seeds.data<kernels::Index>(), room.waves, room.turns}};
      for (int n = 0; n < count && !device.is_cuda(); ++n) check(prepare.all.of(n));
      const Queue queue(device, stream, scratch.data());
      queue.require_context(context);
      queue.for_items(prepare, count * prepare.items_each());
      body(queue, prepare.all, room);
      if (queue.on_gpu()) readers_.add(queue.stream(), shared_from_this());
    };
    parameters.type() == Scalar::of<double>() ? run(double{}) : run(float{});
  }

  /// A bone's rotation or translation in a posture.
  Vector3D of_bone(const char* name, const std::vector<Vector3D>& given, std::size_t bone) const {
    require_that(given.empty() || given.size() == maps.joints.size(), "there are ", given.size(), " ", name,
                 " for ", maps.joints.size(), " bones; give one for each");
    return given.empty() ? Vector3D{} : given[bone];
  }

  /// Throws InvalidArgument for a posture past the limits.
  template <typename T>
  std::vector<T> parameters_of(const Posture& posture) const {
    require_that(!maps.joints.empty() || (posture.rotations.empty() && posture.translations.empty()),
                 "the model has no bones to move");
    std::vector<T> values;
    const auto add = [&](auto... numbers) { (values.push_back(static_cast<T>(numbers)), ...); };
    add(posture.warp, posture.warp_scale, posture.stretch.x, posture.stretch.y, posture.stretch.z,
        posture.breathing);
    for (std::size_t bone = 0; bone < maps.joints.size(); ++bone) {
      for (const auto& [x, y, z] : {of_bone("rotations", posture.rotations, bone),
                                    of_bone("translations", posture.translations, bone)})
        add(x, y, z);
    }
    check(values.data());
    return values;
  }

  kernels::Anatomy anatomy_on_host() const {
    return anatomy_with(joints_on_host_.data(), maps.distances.data(), maps.inside_lungs.data());
  }

  AnatomyMaps maps;
  kernels::Anatomy anatomy{};  ///< with its maps on the device
  Device device;
  CUcontext context;
  std::size_t bytes;

 private:
  kernels::Anatomy anatomy_with(const kernels::Vec3<double>* joints, const float* distances,
                                const float* inside_lungs) const {
    kernels::Anatomy own = maps.anatomy;
    own.skeleton.joints = joints;
    own.skeleton.distances = distances;
    if (!maps.inside_lungs.empty()) own.lungs.inside = inside_lungs;
    return own;
  }

  Buffer<float> distances_, inside_lungs_;
  std::vector<kernels::Vec3<double>> joints_on_host_;
  Buffer<kernels::Vec3<double>> joints_;
  mutable cuda::Readers readers_;
};

DeformationModel::DeformationModel(const Body& body, const DeformationOptions& options, Device device,
                                   Stream stream)
    : prepared_(std::make_shared<const PreparedDeformation>(Queue::with_own_stream(device, stream),
                                                            AnatomyMaps(body, options))) {}

DisplacementField DeformationModel::field(const Posture& posture) const {
  const Queue queue = Queue::with_own_stream(device(), prepared_->context);
  std::vector<float> values(3 * grid().voxel_count());
  const auto bytes = static_cast<std::int64_t>(scratch_bytes(1));
  const Buffer<float> memory = queue.allocate<float>(values.size());
  const Buffer<std::uint8_t> scratch = queue.allocate<std::uint8_t>(bytes);
  const auto [ni, nj, nk] = grid().size();
  fill({&posture, 1}, Array(memory.get(), {1, 3, nk, nj, ni}, device()),
       Array(scratch.get(), {bytes}, device()), queue.stream());
  queue.copy_out(values.data(), memory.get(), std::span(values).size_bytes());
  return {grid(), std::move(values)};
}

void DeformationModel::fill(std::span<const Posture> postures, const Array& displacement,
                            const Array& scratch, Stream stream) const {
  const int each = prepared_->anatomy.parameter_count();
  std::vector<float> values;
  std::vector<std::int64_t> seeds;
  for (const Posture& posture : postures) {
    std::ranges::copy(prepared_->parameters_of<float>(posture), std::back_inserter(values));
    seeds.push_back(posture.seed);
  }
  const auto room = prepared_->buffers<float>(postures.size(), scratch);
  const Queue queue(device(), stream, scratch.data());
  queue.copy_in(room.seeds, seeds.data(), std::span(seeds).size_bytes());
  queue.copy_in(room.parameters, values.data(), std::span(values).size_bytes());
  fill(Array(room.parameters, {std::ssize(postures), each}, device()),
       Array(room.seeds, {std::ssize(postures)}, device()), displacement, scratch, stream);
}

void DeformationModel::fill(const Array& parameters, const Array& seeds, const Array& displacement,
                            const Array& scratch, Stream stream) const {
  prepared_->with_postures(
      parameters, seeds, "the displacement", displacement, scratch, stream,
      [&]<typename T>(const Queue& queue, const kernels::Postures<T>& all, const auto&) {
        queue.for_items(kernels::FillFields<T>{all, displacement.data<T>()}, displacement.count() / 3);
      });
}

void DeformationModel::backward(const Array& parameters, const Array& seeds, const Array& by_displacement,
                                const Array& by_parameters, const Array& scratch, Stream stream) const {
  prepared_->with_postures(
      parameters, seeds, "the displacement's gradient", by_displacement, scratch, stream,
      [&]<typename T>(const Queue& queue, const kernels::Postures<T>& all, const auto& room) {
        check_dense("the gradient of the parameters", by_parameters, Scalar::of<T>(), device(),
                    {parameters.size(0), parameters.size(1)});
        const int groups = prepared_->groups();
        queue.sum(kernels::FieldsBackward<T>{all, groups, by_displacement.data<T>(), by_parameters.data<T>()},
                  static_cast<int>(parameters.size(0)) * groups, all.anatomy.grid.node_count(),
                  room.partial_sums);
      });
}

std::size_t DeformationModel::scratch_bytes(int count) const {
  return prepared_->scratch_bytes(std::max(count, 0));
}

std::vector<Point3D> DeformationModel::deform(std::span<const Point3D> points, const Posture& posture) const {
  const std::vector<double> parameters = prepared_->parameters_of<double>(posture);
  const kernels::Anatomy anatomy = prepared_->anatomy_on_host();
  std::vector<kernels::Wave<double>> waves(kernels::Wave<double>::kCount);
  std::vector<kernels::BoneTurn<double>> turns(anatomy.turn_count());
  const kernels::Index seed = posture.seed;
  const kernels::PreparePostures<double> prepare{
      {anatomy, parameters.data(), &seed, waves.data(), turns.data()}};
  for (int item = 0; item < prepare.items_each(); ++item) prepare(item);
  const kernels::PostureMaps<double> maps(prepare.all, 0);
  const auto source_of = [&](const kernels::Vec3<double>& x, kernels::Mat3<double>& jacobian) {
    constexpr double kStep = 0.01;  // mm, for a finite difference
    const kernels::Vec3<double> source = maps.forward(x);
    const auto slope = [&](const kernels::Vec3<double>& along) {
      return (maps.forward(mad(along, kStep, x)) - source) * (1 / kStep);
    };
    jacobian = {slope({1, 0, 0}), slope({0, 1, 0}), slope({0, 0, 1})};
    return source;
  };
  constexpr double kTolerance = 1e-3;  // mm
  std::vector<Point3D> moved;
  for (const Point3D& point : points) {
    const auto [x, y, z] = kernels::solve_for<double>({point.x, point.y, point.z}, kTolerance, source_of);
    moved.push_back({x, y, z});
  }
  return moved;
}

Posture DeformationModel::posture_of(std::span<const Pose> motions) const {
  require_that(motions.size() == joints().size(), "there are ", motions.size(), " motions for ",
               joints().size(), " bones; give one for each");
  Posture posture;
  for (std::size_t bone = 0; bone < motions.size(); ++bone) {
    posture.rotations.push_back(Vector3D::from(motions[bone].log().tail<3>() * (180 / std::numbers::pi)));
    posture.translations.push_back(motions[bone] * joints()[bone] - joints()[bone]);
  }
  return posture;
}

std::vector<Pose> DeformationModel::motions_of(const Posture& posture) const {
  std::vector<Pose> motions;
  for (std::size_t bone = 0; bone < joints().size(); ++bone) {
    const Vector3D turn = prepared_->of_bone("rotations", posture.rotations, bone);
    motions.push_back(Pose::from_translation(prepared_->of_bone("translations", posture.translations, bone)) *
                      (turn.norm() == 0 ? Pose() : Pose::from_axis_angle(turn, turn.norm(), joints()[bone])));
  }
  return motions;
}

const Grid& DeformationModel::grid() const {
  return prepared_->maps.grid;
}

const std::vector<Point3D>& DeformationModel::joints() const {
  return prepared_->maps.joints;
}

Device DeformationModel::device() const {
  return prepared_->device;
}

std::size_t DeformationModel::bytes() const {
  return prepared_->bytes;
}

}  // namespace drrkit
