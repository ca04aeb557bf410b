// NRRD, through the NrrdIO library that ITK carries. ITK's own wrapper is not used, because which axes it
// negates for a named space depends on its version, and it refuses a space with time.
#include "io/src/itk/nrrd.hpp"

#include <NrrdIO.h>

#include <pthread.h>
#include <cmath>
#include <cstdlib>
#include <memory>
#include <mutex>

#include "support/text.hpp"

namespace drrkit::io {
namespace {

using NrrdHandle = std::unique_ptr<Nrrd, decltype(&nrrdNuke)>;

/// The library keeps its errors in a global. A fork waits for a read, so that the child finds this free.
std::mutex nrrd_mutex;
[[maybe_unused]] const int kForkWaits =
    pthread_atfork([] { nrrd_mutex.lock(); }, [] { nrrd_mutex.unlock(); }, [] { nrrd_mutex.unlock(); });

NrrdHandle load_nrrd(const fs::path& path, bool with_values) {
  const std::lock_guard lock(nrrd_mutex);
  NrrdHandle nrrd(nrrdNew(), nrrdNuke);
  const std::unique_ptr<NrrdIoState, decltype(&nrrdIoStateNix)> state(nrrdIoStateNew(), nrrdIoStateNix);
  state->skipData = with_values ? 0 : 1;
  if (nrrdLoad(nrrd.get(), path.c_str(), state.get()) == 0) return nrrd;
  // The last line is the root cause; those before it are the call stack.
  const std::unique_ptr<char, decltype(&std::free)> errors(biffGetDone(NRRD), std::free);
  std::string_view cause = trim(errors.get());
  cause.remove_prefix(cause.rfind('\n') + 1);
  refuse("it is damaged or cut short (", printable(cause, 200), ")");
}

SampleType nrrd_sample_type(const Nrrd& nrrd) {
  using enum SampleType::Kind;
  if (nrrd.type == nrrdTypeBlock) refuse("its voxels are not plain numbers; save it as integers or floats");
  return {nrrdTypeIsIntegral[nrrd.type] == 0   ? floating
          : nrrdTypeIsUnsigned[nrrd.type] != 0 ? unsigned_integer
                                               : signed_integer,
          static_cast<int>(nrrdTypeSize[nrrd.type])};
}

/// The axes that run through space, at most three. Any other is one of channels, or of time.
std::vector<unsigned> spatial_axes(const Nrrd& nrrd) {
  const std::span axes(nrrd.axis, nrrd.dim);
  const bool has_directions =
      std::ranges::any_of(axes, [](const NrrdAxisInfo& axis) { return !std::isnan(axis.spaceDirection[0]); });
  std::vector<unsigned> spatial;
  for (unsigned a = 0; a < nrrd.dim && spatial.size() < 3; ++a) {
    const double* step = axes[a].spaceDirection;
    const bool is_time = nrrd.spaceDim == 4 && step[0] == 0 && step[1] == 0 && step[2] == 0;
    if (has_directions ? !std::isnan(step[0]) && !is_time
                       : axes[a].kind == nrrdKindUnknown || nrrdKindIsDomain(axes[a].kind) != 0) {
      spatial.push_back(a);
    }
  }
  return spatial;
}

/// The signs that take x, y and z to LPS, if the space is a patient's.
std::optional<std::array<double, 3>> signs_to_lps(int space) {
  if (space == nrrdSpaceRightAnteriorSuperior || space == nrrdSpaceRightAnteriorSuperiorTime)
    return {{-1, -1, 1}};
  if (space == nrrdSpaceLeftAnteriorSuperior || space == nrrdSpaceLeftAnteriorSuperiorTime)
    return {{1, -1, 1}};
  if (space == nrrdSpaceLeftPosteriorSuperior || space == nrrdSpaceLeftPosteriorSuperiorTime)
    return {{1, 1, 1}};
  return std::nullopt;
}

void place_nrrd(const Nrrd& nrrd, std::vector<unsigned> spatial, StoredArray& array) {
  const auto known_signs = signs_to_lps(nrrd.space);
  const std::array<double, 3> signs = known_signs.value_or(std::array{1.0, 1.0, 1.0});
  const auto or_else = [](double value, double otherwise) { return std::isnan(value) ? otherwise : value; };
  std::array<double, 12> affine = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0};
  bool has_spacing = false;
  for (std::size_t column = 0; column < spatial.size(); ++column) {
    const NrrdAxisInfo& axis = nrrd.axis[spatial[column]];
    has_spacing |= !std::isnan(axis.spacing) || !std::isnan(axis.spaceDirection[0]);
    affine[5 * column] = or_else(axis.spacing, 1);
    for (unsigned row = 0; row < std::min(nrrd.spaceDim, 3U); ++row) {
      double& entry = affine[std::size_t{4} * row + column];
      entry = or_else(signs[row] * axis.spaceDirection[row] + 0.0, entry);
    }
  }
  if (!has_spacing) return;
  std::array<double, 3> origin{};
  if (nrrd.spaceDim > 0) {
    std::copy_n(nrrd.spaceOrigin, 3, origin.begin());
  } else {
    nrrdOriginCalculate(&nrrd, spatial.data(), spatial.size(), nrrdCenterCell, origin.data());
  }
  for (int row = 0; row < 3; ++row) affine[4 * row + 3] = or_else(signs[row] * origin[row] + 0.0, 0);
  array.world_from_index = affine;
  // Vectors are in the measurement frame, which by default is the space's.
  std::array<double, 9>& to_lps = array.lps_from_vector.emplace();
  for (int n = 0; n < 9; ++n)
    to_lps[n] = signs[n % 3] * or_else(nrrd.measurementFrame[n / 3][n % 3], n % 4 == 0 ? 1 : 0);
  if (!known_signs)
    warn(array.notes,
         "it names no patient space, so its axes were taken as LPS; left and right may be swapped");
}

}  // namespace

StoredArray open_nrrd_with_itk(const fs::path& path) {
  const NrrdHandle header = load_nrrd(path, false);
  const std::vector<unsigned> spatial = spatial_axes(*header);
  if (spatial.size() < 2) refuse("it has ", spatial.size(), " dimension; a volume has 3");
  StoredArray array;
  array.type = nrrd_sample_type(*header);
  for (unsigned axis = 0, found = 0; axis < header->dim; ++axis) {
    const auto length = static_cast<std::int64_t>(header->axis[axis].size);
    if (found < spatial.size() && axis == spatial[found]) {
      array.size[found++] = length;
    } else if (length != 1) {
      if (found != 0 && found != spatial.size())
        refuse("its axis ", axis + 1, " is not spatial, and lies between two that are; move it to the front");
      array.add_layer_axis(length, found != 0);
    }
  }
  check_size(array.size, array.layers);
  place_nrrd(*header, spatial, array);
  array.stream = [path, type = array.type, count = array.count()](const Sink& sink) {
    const NrrdHandle nrrd = load_nrrd(path, true);
    if (nrrdElementNumber(nrrd.get()) * nrrdElementSize(nrrd.get()) != count * type.bytes)
      refuse("it changed while being read");
    std::vector<float> values;
    for (std::size_t done = 0; done < count; done += values.size()) {
      values.resize(std::min<std::size_t>(count - done, 1 << 16));
      to_floats(static_cast<const char*>(nrrd->data) + done * type.bytes, type, values);
      sink(values);
    }
  };
  return array;
}

}  // namespace drrkit::io
