#include "drrkit/io/field_file.hpp"

#include "io/src/arrays/nifti_writer.hpp"
#include "io/src/placement.hpp"
#include "support/atomic_file.hpp"

namespace drrkit::io {
namespace {

DisplacementField field_of(const StoredArray& array) {
  if (array.layers != 3)
    refuse("it has ", array.layers, array.layers == 1 ? " value" : " values",
           " in each voxel; a displacement field has 3");
  if (!array.world_from_index) refuse("it does not say where its voxels lie; save it as NIfTI or NRRD");
  if (!array.lps_from_vector) {
    refuse(
        "it does not say that its values are vectors, and so not in which frame they are: FSL's, for one, "
        "follow the voxels' axes; save it as ITK does, as a vector image in LPS millimetres");
  }
  const Eigen::Matrix3f to_lps = Eigen::Matrix3d::Map(array.lps_from_vector->data()).cast<float>();
  const std::vector<float> stored = read_values(array);
  const auto nodes = static_cast<Eigen::Index>(stored.size() / 3);
  std::vector<float> values = reserve_floats(stored.size());
  values.resize(stored.size());
  auto planes = Eigen::MatrixX3f::Map(values.data(), nodes, 3);
  if (array.is_planar) {
    planes.noalias() = Eigen::MatrixX3f::Map(stored.data(), nodes, 3).lazyProduct(to_lps.transpose());
  } else {
    planes.transpose().noalias() = to_lps.lazyProduct(Eigen::Matrix3Xf::Map(stored.data(), 3, nodes));
  }
  return {grid_of(array), std::move(values)};
}

}  // namespace
}  // namespace drrkit::io

namespace drrkit {

LoadedField read_field(const std::filesystem::path& path) {
  return io::reading(path, [&] {
    for (const char* ending : {".h5", ".hdf5", ".tfm", ".mat"}) {
      if (io::has_ending(path, ending))
        io::refuse(
            "it is a transform file; convert it to a displacement field, in 3D Slicer's Transforms "
            "module or with ITK's TransformToDisplacementField");
    }
    const io::StoredArray array = io::open_array(path);
    return LoadedField{io::field_of(array), array.notes};
  });
}

void write_field(const std::filesystem::path& path, const DisplacementField& field) {
  if (!io::has_ending(path, ".nii") && !io::has_ending(path, ".nii.gz"))
    throw_unwritable(path, "a displacement field's name must end in .nii or .nii.gz");
  write_atomically(path,
                   [&](const std::filesystem::path& temporary) { io::write_nifti(temporary, path, field); });
}

}  // namespace drrkit
