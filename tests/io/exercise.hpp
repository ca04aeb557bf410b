// What the fuzzer and the seeded tests both ask of a file.
#pragma once

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <set>
#include <stdexcept>
#include <string>

#include "drrkit/error.hpp"
#include "drrkit/io/camera_file.hpp"
#include "drrkit/io/field_file.hpp"
#include "drrkit/io/file_kind.hpp"
#include "drrkit/io/image_file.hpp"
#include "drrkit/io/label_file.hpp"
#include "drrkit/io/landmark_file.hpp"
#include "drrkit/io/mesh_file.hpp"
#include "drrkit/io/pose_file.hpp"
#include "drrkit/io/spectrum_file.hpp"
#include "drrkit/io/volume_file.hpp"
#include "drrkit/jobs/job.hpp"
#include "drrkit/renderer/deformation.hpp"
#include "tests/io/samples/arrays.hpp"

namespace drrkit::test {

/// Such a job is not read, since a wildcard in it could search the whole disk.
inline bool names_other_folders(const std::filesystem::path& job) {
  std::ifstream file(job, std::ios::binary);
  const std::string text(std::istreambuf_iterator<char>(file), {});
  for (std::size_t at = text.find('\\'); at != std::string::npos; at = text.find('\\', at + 1)) {
    if (text.compare(at, 3, "\\ud") != 0) return true;  // but for the escapes of an emoji
  }
  return text.find('/') != std::string::npos;
}

/// Gives a file to every reader that could be handed it, and returns how many accepted it. A reader may only
/// return a sound result, or throw a FileError of one line that names a file; else this throws.
inline int exercise(const std::string& parser, const std::filesystem::path& path) {
  const auto require = [](bool good, const std::string& what) {
    if (!good) throw std::logic_error(what);
  };
  int accepted = 0;
  const auto attempt = [&](const auto& read) {
    try {
      read();
      ++accepted;
    } catch (const FileError& error) {
      const std::string text = error.what();
      require(text.starts_with("cannot read ") && text.find('\n') == std::string::npos,
              "a bad message: " + text);
    }
  };
  const Grid grid = Grid::centred({4, 3, 2}, {2, 3, 4}, {-13, -23, 32});
  if (parser == "jts") {
    attempt([&] { require(!read_poses(path, Camera(Panel{}, {})).empty(), "no pose"); });
    return accepted;
  }
  if (parser == "landmarks") {
    attempt([&] {
      for (const Landmark& mark : read_landmarks(path)) {
        require(mark.position.eigen().allFinite() && !mark.name.empty(),
                "a landmark without a place or name");
      }
    });
    return accepted;
  }
  if (parser == "names") {
    const std::filesystem::path map = path.parent_path() / "map.nii";
    if (!exists(map)) std::ofstream(map) << Nifti{.data = packed<std::int16_t>(std::vector(24, 1))}.bytes();
    attempt([&] {
      require(!read_labels(map, {path, {}}).labels.structures().empty(), "a structure was lost");
    });
    return accepted;
  }
  if (std::set<std::string>{"stl", "obj", "ply", "off", "vtk", "vtp"}.contains(parser)) {
    attempt([&] { require(read_mesh(path).volume() > 0, "a mesh with no inside"); });
    return accepted;
  }
  const std::map<std::string, std::function<bool()>> simple = {
      {"spectrum", [&] { return !read_spectrum(path).photons.empty(); }},
      {"pixels",
       [&] {
         return std::ranges::all_of(read_image_landmarks(path),
                                    [](const auto& mark) { return std::isfinite(mark.second.row); });
       }},
      {"poses",
       [&] {
         return Job("volumes: a.nii\nposes: " + path.filename().string(), path.parent_path()).size() > 0;
       }},
      {"job", [&] { return names_other_folders(path) || read_job(path).size() > 0; }}};
  if (simple.contains(parser)) {
    attempt([&] { require(simple.at(parser)(), "an unsound result"); });
    return accepted;
  }
  CameraOptions camera;
  camera.volume = grid;
  camera.size = {8, 6};
  attempt([&] { format_camera(import_camera(path, camera).camera); });
  if (parser == "camera") {
    attempt([&] { read_camera(path); });
    const int readers = accepted;
    attempt([&] { read_distortion(path); });
    return readers;
  }
  VolumeOptions volume;
  volume.inspect = true;
  attempt([&] { read_volume(path, volume); });
  attempt([&] { read_labels(path, {{}, grid}); });
  if (parser == "dicom_labels") attempt([&] { read_labels(path); });
  attempt([&] {
    const Image image = read_xray(path).image;
    require(std::ssize(image.pixels) == std::ptrdiff_t{image.width} * image.height,
            "an image of the wrong size");
    require(std::ranges::all_of(image.pixels, [](float v) { return std::isfinite(v); }),
            "a pixel that is not finite");
  });
  attempt([&] { least_jacobian(read_field(path).field); });
  const int readers = accepted;
  attempt([&] { guess_file_kind(path); });
  return readers;
}

}  // namespace drrkit::test
