// NIfTI-1 and NIfTI-2. ITK's reader refuses or drops a sheared sform, and fills a short file with zeros.
#include <zlib.h>

#include <Eigen/Geometry>
#include <cerrno>
#include <cmath>
#include <memory>
#include <system_error>

#include "drrkit/interrupt.hpp"
#include "io/common/input.hpp"
#include "io/src/arrays/nifti_writer.hpp"
#include "io/src/arrays/stored_array.hpp"
#include "support/atomic_file.hpp"
#include "support/text.hpp"

namespace drrkit::io {
namespace {

using Affine = Eigen::Matrix<double, 3, 4, Eigen::RowMajor>;

/// Where each field starts.
struct NiftiLayout {
  std::size_t bytes, magic, datatype, dim, pixdim, vox_offset, scl_slope, units, qform_code, sform_code,
      quatern, srow, intent_name, intent_code;
};
constexpr NiftiLayout kNifti1{348, 344, 70, 40, 76, 108, 112, 123, 252, 254, 256, 280, 328, 68};
constexpr NiftiLayout kNifti2{540, 4, 12, 16, 104, 168, 176, 500, 344, 348, 352, 400, 508, 504};
constexpr std::int16_t kNiftiInt16 = 4;
constexpr std::int16_t kNiftiFloat32 = 16;
/// The standard has a displacement in RAS. ITK and ANTs write theirs as a plain vector, in LPS.
constexpr std::int16_t kNiftiDisplacement = 1006, kNiftiVector = 1007;

/// NIfTI-2 has the same fields as NIfTI-1, in wider types.
struct NiftiHeader {
  std::string bytes;
  bool big_endian = false;
  bool wide = false;
  NiftiLayout at = kNifti1;

  template <typename Narrow, typename Wide>
  Wide get(std::size_t start, std::size_t index = 0) const {
    return wide ? load<Wide>(&bytes[start + index * sizeof(Wide)], big_endian)
                : load<Narrow>(&bytes[start + index * sizeof(Narrow)], big_endian);
  }
  double real(std::size_t start, std::size_t index = 0) const { return get<float, double>(start, index); }
  std::int64_t dim(std::size_t index) const { return get<std::int16_t, std::int64_t>(at.dim, index); }
  int code(std::size_t start) const { return get<std::int16_t, std::int32_t>(start); }
};

NiftiHeader read_nifti_header(const fs::path& path) {
  ByteStream stream(path, 0, compression_of(path));
  NiftiHeader header{stream.read(4)};
  header.big_endian = header.bytes[0] == 0;
  const auto length = load<std::uint32_t>(header.bytes.data(), header.big_endian);
  if (length != kNifti1.bytes && length != kNifti2.bytes) refuse("it does not start as a NIfTI file does");
  header.wide = length == kNifti2.bytes;
  header.at = header.wide ? kNifti2 : kNifti1;
  header.bytes += stream.read(length - 4);
  return header;
}

SampleType nifti_type(const NiftiHeader& header) {
  using enum SampleType::Kind;
  const int code = load<std::int16_t>(&header.bytes[header.at.datatype], header.big_endian);
  constexpr std::pair<int, SampleType> kTypes[] = {{2, {unsigned_integer, 1}},    {256, {signed_integer, 1}},
                                                   {512, {unsigned_integer, 2}},  {4, {signed_integer, 2}},
                                                   {768, {unsigned_integer, 4}},  {8, {signed_integer, 4}},
                                                   {1280, {unsigned_integer, 8}}, {1024, {signed_integer, 8}},
                                                   {16, {floating, 4}},           {64, {floating, 8}}};
  for (const auto& [known, type] : kTypes) {
    if (known == code) return {type.kind, type.bytes, header.big_endian};
  }
  refuse("its voxels are not plain numbers (NIfTI datatype ", code, "); save it as integers or floats");
}

Eigen::Vector3d pixdim(const NiftiHeader& header) {
  Eigen::Vector3d spacing;
  for (int axis = 0; axis < 3; ++axis) {
    spacing[axis] = axis < header.dim(0) ? std::abs(header.real(header.at.pixdim, axis + 1)) : 1;
  }
  return spacing;
}

Affine qform(const NiftiHeader& header) {
  const auto q = [&](int index) { return header.real(header.at.quatern, index); };
  // Near 180 degrees, the square root would magnify the rounding of the other three.
  const double a2 = 1 - q(0) * q(0) - q(1) * q(1) - q(2) * q(2);
  const Eigen::Quaterniond rotation(a2 < 1e-7 ? 0 : std::sqrt(a2), q(0), q(1), q(2));
  Eigen::Vector3d spacing = pixdim(header);
  if (header.real(header.at.pixdim) < 0) spacing.z() = -spacing.z();
  Affine affine;
  affine.leftCols<3>() = rotation.normalized().toRotationMatrix() * spacing.asDiagonal();
  affine.col(3) = Eigen::Vector3d(q(3), q(4), q(5));
  return affine;
}

std::optional<std::array<double, 12>> nifti_placement(const NiftiHeader& header, StoredArray& array) {
  const int unit = header.get<std::uint8_t, std::int32_t>(header.at.units) & 7;
  const double mm = unit == 1 ? 1000 : unit == 3 ? 0.001 : 1;
  if (mm != 1) inform(array.notes, "converted from ", unit == 1 ? "metres" : "micrometres", " to mm");
  const bool has_qform = header.code(header.at.qform_code) > 0;
  Affine ras = qform(header);
  if (header.code(header.at.sform_code) > 0) {
    Affine sform;
    for (int i = 0; i < 12; ++i) sform.data()[i] = header.real(header.at.srow, i);
    double disagreement = 0;
    for (int c = 0; c < 8; ++c) {
      const auto edge = [&](int axis) { return static_cast<double>((c >> axis & 1) * array.size[axis]); };
      disagreement =
          std::max(disagreement, ((sform - ras) * Eigen::Vector4d(edge(0), edge(1), edge(2), 1)).norm());
    }
    if (has_qform && disagreement > 0.25 * sform.leftCols<3>().colwise().norm().minCoeff()) {
      warn(array.notes, "its sform and qform disagree by up to ", disagreement * mm,
           " mm; the sform was used, as in nibabel, and other programs may place it differently");
    }
    ras = sform;
  } else if (!has_qform) {
    if (!(pixdim(header).minCoeff() > 0)) return std::nullopt;
    warn(array.notes,
         "it has neither an sform nor a qform, so its axes were taken as LPS; left and right may be swapped");
    ras.setZero();
    ras.diagonal() = pixdim(header).cwiseProduct(Eigen::Vector3d(-1, -1, 1));
  }
  std::array<double, 12> lps;
  for (int i = 0; i < 12; ++i) lps[i] = (i < 8 ? -mm : mm) * ras.data()[i] + 0.0;  // no negative zeros
  return lps;
}

/// The bytes between the header and the voxels, which start at `end`.
std::string read_nifti_extensions(const fs::path& path, const NiftiHeader& header, std::uint64_t end) {
  const std::uint64_t start = header.at.bytes + 4;
  if (end <= start || end - start > kMaxTextBytes) return "";
  ByteStream stream(path, 0, compression_of(path));
  stream.skip(start);
  return stream.read(end - start);
}

/// The .img file beside a .hdr file.
fs::path paired_image(const fs::path& header) {
  const fs::path base = has_ending(header, ".gz") ? fs::path(header).replace_extension() : header;
  for (const char* ending : {".img", ".img.gz", ".IMG", ".IMG.GZ"}) {
    fs::path image = fs::path(base).replace_extension(ending);
    if (std::error_code ignored; fs::exists(image, ignored)) return image;
  }
  refuse("the .img file that holds its voxels is not beside it");
}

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

StoredArray open_nifti(const fs::path& path) {
  const NiftiHeader header = read_nifti_header(path);
  const std::string magic = header.bytes.substr(header.at.magic, 2);
  if (magic != "n+" && magic != "ni") {
    refuse("it is Analyze 7.5, which does not say which side is left; convert it to NIfTI");
  }
  const std::int64_t rank = header.dim(0);
  if (rank < 2 || rank > 7) refuse("its header declares ", rank, " dimensions; a volume has 3");
  StoredArray array;
  for (int d = 1; d <= rank; ++d) {
    if (d <= 3) array.size[d - 1] = header.dim(d);
    if (d > 3 && header.dim(d) != 1 && header.dim(d) != 0) array.add_layer_axis(header.dim(d), true);
  }
  array.type = nifti_type(header);
  array.world_from_index = nifti_placement(header, array);
  if (const int intent = header.code(header.at.intent_code);
      intent == kNiftiDisplacement || intent == kNiftiVector) {
    const double sign = intent == kNiftiDisplacement ? -1 : 1;
    array.lps_from_vector = {sign, 0, 0, 0, sign, 0, 0, 0, 1};
  }
  array.fields["unit"] = trim(header.bytes.substr(header.at.intent_name, 16));

  const double start = header.wide
                           ? static_cast<double>(header.get<float, std::int64_t>(header.at.vox_offset))
                           : header.real(header.at.vox_offset);
  if (!(start >= 0 && start <= kMaxFileBytes)) refuse("its header is damaged: vox_offset is ", start);
  const fs::path data = magic == "ni" ? paired_image(path) : path;
  const std::uint64_t earliest = magic == "ni" ? 0 : header.at.bytes + 4;
  const bool compressed = magic == "ni" ? has_ending(data, ".gz") : compression_of(path) != Compression::none;
  attach_block(array, {data, 0, compressed ? Compression::zlib : Compression::none,
                       std::max(static_cast<std::uint64_t>(start), earliest)});

  if (magic == "n+")
    array.fields["extensions"] = read_nifti_extensions(path, header, static_cast<std::uint64_t>(start));

  const double slope = header.real(header.at.scl_slope);
  const double intercept = header.real(header.at.scl_slope, 1);
  if (std::isfinite(slope) && slope != 0 && (slope != 1 || intercept != 0)) {
    if (!std::isfinite(intercept)) refuse("its header is damaged: scl_inter is ", intercept);
    inform(array.notes, "applied scl_slope ", slope, " and scl_inter ", intercept);
    const auto scale = [slope, intercept](std::span<float> values) {
      for (float& value : values) value = static_cast<float>(value * slope + intercept);
    };
    array.read_at_once = [stored = array.read_at_once, scale] {
      std::vector<float> values = stored ? stored() : std::vector<float>();
      scale(values);
      return values;
    };
    array.stream = [stored = array.stream, scale](const Sink& sink) {
      stored([&](std::span<float> values) {
        scale(values);
        sink(values);
      });
    };
  }
  return array;
}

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
