// NIfTI-1 and NIfTI-2. ITK's reader refuses or drops a sheared sform, and fills a short file with zeros.
#include <Eigen/Geometry>
#include <cmath>
#include <system_error>

#include "io/common/input.hpp"
#include "io/src/arrays/nifti_layout.hpp"
#include "io/src/arrays/stored_array.hpp"
#include "support/text.hpp"

namespace drrkit::io {
namespace {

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

}  // namespace drrkit::io
