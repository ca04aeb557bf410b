#include "io/src/arrays/nifti_writer.hpp"

#include <zlib.h>

#include <Eigen/Geometry>
#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>

#include "drrkit/interrupt.hpp"
#include "io/src/arrays/nifti_layout.hpp"
#include "support/atomic_file.hpp"

namespace drrkit::io {
namespace {

/// What is to be written.
struct NiftiImage {
  const Grid& grid;
  std::span<const float> values;
  std::string_view unit{};
  bool as_integers = false, is_vector = false;
};

std::string encode_nifti_header(const NiftiImage& image) {
  const bool as_integers = image.as_integers;
  std::string bytes(kNifti1.bytes + 4, '\0');
  const auto put = [&]<typename T>(std::size_t start, T value, std::size_t index = 0) {
    std::memcpy(&bytes[start + index * sizeof(T)], &value, sizeof(T));
  };
  const NiftiLayout& at = kNifti1;
  Affine ras = image.grid.world_from_index().topRows<3>();
  ras.topRows<2>() *= -1;
  const Eigen::Vector3d spacing = image.grid.spacing().eigen();
  Eigen::Matrix3d rotation = ras.leftCols<3>().colwise().normalized();
  const float handedness = rotation.determinant() < 0 ? -1 : 1;
  rotation.col(2) *= handedness;

  put(0, static_cast<std::int32_t>(at.bytes));
  for (int d = 0; d < 7; ++d) put(at.dim, static_cast<std::int16_t>(d < 3 ? image.grid.size()[d] : 1), d + 1);
  put(at.dim, static_cast<std::int16_t>(image.is_vector ? 5 : 3));
  if (image.is_vector) {
    put(at.dim, std::int16_t{3}, 5);
    put(at.intent_code, kNiftiVector);
  }
  put(at.datatype, as_integers ? kNiftiInt16 : kNiftiFloat32);
  put(at.datatype, static_cast<std::int16_t>(as_integers ? 16 : 32), 1);
  put(at.pixdim, handedness);
  for (int d = 0; d < 3; ++d) put(at.pixdim, static_cast<float>(spacing[d]), d + 1);
  put(at.vox_offset, static_cast<float>(bytes.size()));
  put(at.scl_slope, 1.0F);
  put(at.units, std::uint8_t{2});  // mm
  put(at.sform_code, std::int16_t{1});
  for (int i = 0; i < 12; ++i) put(at.srow, static_cast<float>(ras.data()[i]), i);
  if (rotation.isUnitary(1e-5)) {  // a qform cannot shear
    Eigen::Quaterniond q(rotation);
    if (q.w() < 0) q.coeffs() *= -1;
    put(at.qform_code, std::int16_t{1});
    for (int d = 0; d < 3; ++d) {
      put(at.quatern, static_cast<float>(q.vec()[d]), d);
      put(at.quatern, static_cast<float>(ras(d, 3)), d + 3);
    }
  }
  image.unit.copy(&bytes[at.intent_name], 15);
  bytes.replace(at.magic, 3, "n+1");
  return bytes;
}

void write_nifti_image(const fs::path& temporary, const fs::path& path, const NiftiImage& image) {
  const std::span<const float> voxels = image.values;
  const auto check = [&](bool good) {
    if (!good) throw_unwritable(path, errno);
  };
  // The fastest level, or T for no compression: CT noise gains little from more effort.
  std::unique_ptr<gzFile_s, decltype(&gzclose)> file(
      gzopen(temporary.c_str(), has_ending(path, ".gz") ? "wbe1" : "wbeT"), gzclose);
  check(file != nullptr);
  const auto write = [&](const void* bytes, std::size_t count) {
    InterruptCheck::poll();
    check(gzwrite(file.get(), bytes, count) == static_cast<int>(count));
  };
  const std::string header = encode_nifti_header(image);
  write(header.data(), header.size());
  constexpr std::size_t kChunk = 1 << 18;
  for (std::size_t done = 0; done < voxels.size(); done += kChunk) {
    const auto chunk = voxels.subspan(done, std::min(kChunk, voxels.size() - done));
    if (image.as_integers) {
      write(std::vector<std::int16_t>(chunk.begin(), chunk.end()).data(),
            chunk.size() * sizeof(std::int16_t));
    } else {
      write(chunk.data(), chunk.size_bytes());
    }
  }
  check(gzclose(file.release()) == Z_OK);
}

}  // namespace

void write_nifti(const fs::path& temporary, const fs::path& path, const Volume& volume) {
  const bool as_integers =
      volume.min() >= INT16_MIN && volume.max() <= INT16_MAX &&
      std::ranges::all_of(volume.voxels(), [](float v) { return v == static_cast<std::int16_t>(v); });
  write_nifti_image(temporary, path,
                    {volume.grid(), volume.voxels(),
                     volume.unit() == Unit::hounsfield ? "" : to_string(volume.unit()), as_integers});
}

void write_nifti(const fs::path& temporary, const fs::path& path, const DisplacementField& field) {
  write_nifti_image(temporary, path, {.grid = field.grid(), .values = field.values(), .is_vector = true});
}

}  // namespace drrkit::io
