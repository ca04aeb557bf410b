#pragma once

#include <Eigen/Core>
#include <optional>
#include <span>
#include <vector>

#include "drrkit/io/camera_file.hpp"
#include "drrkit/io/image_file.hpp"
#include "drrkit/io/volume_file.hpp"
#include "support/message.hpp"
#include "tests/common/testing.hpp"
#include "tests/io/samples/arrays.hpp"
#include "tests/io/samples/dicom.hpp"

// Tests name only the options that they set.
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

namespace drrkit::test {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::Pointwise;

/// A folder to write into, whose name has a space and an accent. A test fails if anything reaches the
/// terminal.
class Files : public ::testing::Test {
 protected:
  void SetUp() override { ::testing::internal::CaptureStderr(); }
  void TearDown() override { EXPECT_EQ(::testing::internal::GetCapturedStderr(), ""); }

  std::filesystem::path path(const std::string& name) const { return folder_ / "Données CT" / name; }
  std::filesystem::path put(const std::string& name, std::string_view bytes) const {
    create_directories(path(name).parent_path());
    remove(path(name));  // ext4 would flush a file that is overwritten
    write_bytes(path(name), bytes);
    return path(name);
  }
  /// Writes the slices as FOLDER/0.dcm, 1.dcm and so on.
  std::filesystem::path put_series(const std::string& folder, const std::vector<Dicom>& slices) const {
    for (std::size_t k = 0; k < slices.size(); ++k) put(message(folder, '/', k, ".dcm"), slices[k].bytes());
    return path(folder);
  }

 private:
  TemporaryFolder folder_;
};

inline std::string text_of(const std::vector<Note>& notes, std::optional<Note::Level> level = {}) {
  std::string text;
  for (const Note& note : notes) text += level.value_or(note.level) == note.level ? note.text + '\n' : "";
  return text;
}

inline std::string warnings(const std::vector<Note>& notes) {
  return text_of(notes, Note::Level::warning);
}

/// The message of the FileError that `call` throws.
inline std::string refusal(const std::function<void()>& call) {
  try {
    call();
  } catch (const FileError& error) {
    return error.what();
  }
  return "(accepted)";
}

inline std::vector<float> voxels_of(const Volume& volume) {
  return {volume.voxels().begin(), volume.voxels().end()};
}

/// The top three rows of the affine.
inline std::vector<double> affine_of(const Grid& grid) {
  std::vector<double> rows(12);
  for (int i = 0; i < 12; ++i) rows[i] = grid.world_from_index()(i / 4, i % 4);
  return rows;
}

inline auto is_near(const std::vector<double>& expected, double tolerance = 1e-5) {
  return Pointwise(::testing::DoubleNear(tolerance), expected);
}

inline std::vector<double> pixel_of(const Camera& camera, const Point3D& point) {
  return {camera.project(point).column, camera.project(point).row};
}

}  // namespace drrkit::test
