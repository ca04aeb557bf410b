// Every format but DICOM is a header and one run of numbers. Volumes, labels and X-rays all start here.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "io/common/input.hpp"
#include "io/src/arrays/byte_stream.hpp"
#include "io/src/arrays/samples.hpp"
#include "io/src/notes.hpp"

namespace drrkit::io {

/// Takes the values chunk by chunk, in [k, j, i, layer] order unless the array is planar, and may change
/// them.
using Sink = std::function<void(std::span<float>)>;
using Stream = std::function<void(const Sink&)>;

/// A file whose header has been read and checked, and whose values have not.
struct StoredArray {
  std::array<std::int64_t, 3> size = {1, 1, 1};
  std::int64_t layers = 1;  ///< values in each voxel
  bool is_planar = false;   ///< whether the order is [layer, k, j, i]
  SampleType type;
  /// The top three rows of the affine, in LPS and mm. Absent if the file gives no voxel size.
  std::optional<std::array<double, 12>> world_from_index;
  /// The columns of the matrix that takes a voxel's three values to LPS mm, if the file calls them a vector.
  std::optional<std::array<double, 9>> lps_from_vector;
  /// The voxel size in mm, of a file that gives no position. Along k it is 0 if the file leaves it out.
  std::optional<std::array<double, 3>> spacing;
  double default_slice_spacing = 1;  ///< in mm: what the file's maker then means
  /// The slope and intercept that the file gives for its values. `stream` does not apply them.
  std::optional<std::array<double, 2>> calibration;
  bool white_is_zero = false;  ///< whether a viewer shows low values as white
  /// The header's text fields.
  std::map<std::string, std::string> fields;
  Notes notes;
  Stream stream;
  /// If it is set, a faster way to all the values. It may give none, and leaves refusals to `stream`.
  std::function<std::vector<float>()> read_at_once;

  std::size_t count() const { return size[0] * size[1] * size[2] * layers; }
  void add_layer_axis(std::int64_t length, bool planar) {
    if (layers != 1) refuse("it has two axes beyond those of space; save the volume that you want by itself");
    layers = length;
    is_planar = planar;
  }
  std::string field(const std::string& key) const { return fields.contains(key) ? fields.at(key) : ""; }
};

/// A `picture` is PNG, JPEG, BMP, GIF, WebP or Netpbm.
enum class Format { unknown, nifti, nrrd, metaimage, npy, tiff, picture, dicom };

/// Goes by the contents where they tell, and else by the name.
Format format_of(const fs::path& path);

/// Opens a file of any Format but DICOM, or a folder with one TIFF or picture for each slice.
StoredArray open_array(const fs::path& path);

StoredArray open_nifti(const fs::path& path);
StoredArray open_nrrd(const fs::path& path);
StoredArray open_metaimage(const fs::path& path);
StoredArray open_npy(const fs::path& path);
StoredArray open_tiff(const fs::path& path);
StoredArray open_picture(const fs::path& path);
StoredArray open_slice_folder(const fs::path& folder);

/// Where an array's values lie: `skip` bytes into the stream that starts at `offset`.
struct Block {
  fs::path path;
  std::uint64_t offset = 0;
  Compression compression = Compression::none;
  std::uint64_t skip = 0;
};

/// Sets where the array reads from, after checking its size and type, and that the file can hold it.
void attach_block(StoredArray& array, const Block& block);

std::vector<float> read_values(const StoredArray& array);

}  // namespace drrkit::io
