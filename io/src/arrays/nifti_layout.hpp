// What NIfTI's reader and writer both know of its header.
#pragma once

#include <Eigen/Core>
#include <cstddef>
#include <cstdint>

namespace drrkit::io {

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

}  // namespace drrkit::io
