#include "jobs/src/output/integrity.hpp"

#include "io/common/encoders.hpp"
#include "io/common/input.hpp"
#include "jobs/src/output/record.hpp"
#include "jobs/src/output/tar.hpp"

namespace drrkit::jobs {
namespace {

constexpr std::string_view kPngEnd("\0\0\0\0IEND\xAE\x42\x60\x82", 12);

bool has_png_end(const io::InputFile& file) {
  return file.size() > kPngEnd.size() && file.read(file.size() - kPngEnd.size(), kPngEnd.size()) == kPngEnd;
}

}  // namespace

IntegrityCheck::IntegrityCheck(const Description& job, fs::path folder) : folder_(std::move(folder)) {
  // TIFF and NPY are not compressed: each is a header and the values.
  const int width = job.panel.width, height = job.panel.height;
  const std::uint64_t plane = sizeof(float) * width * height;
  tiff_bytes_ = io::encode_tiff({1, 1, {0}}).size() - sizeof(float) + plane;
  image_npy_bytes_ = io::encode_npy({}, {height, width}).size() + plane;
  const auto npy_bytes = [&](int planes) {
    return io::encode_npy({}, {planes, height, width}).size() + planes * plane;
  };
  target_npy_bytes_ = npy_bytes(static_cast<int>(job.targets.size()));
  scatter_parts_npy_bytes_ = npy_bytes(kScatterPartPlanes);
}

bool IntegrityCheck::is_whole(const std::string& name) {
  const fs::path path = folder_ / name;
  std::error_code absent;
  const std::uint64_t size = fs::file_size(path, absent);
  if (absent) return false;
  if (name.ends_with(".tiff")) return size >= tiff_bytes_;
  if (name.ends_with(".lengths.npy") || name.ends_with(".shares.npy")) return size >= target_npy_bytes_;
  if (name.ends_with(".scatter_parts.npy")) return size >= scatter_parts_npy_bytes_;
  if (name.ends_with(".npy")) return size >= image_npy_bytes_;
  return io::reading(path, [&] {
    if (!name.ends_with(".tar")) return has_png_end(io::InputFile(path));
    if (!tars_.contains(name)) tars_[name] = is_whole_tar(io::InputFile(path));
    return tars_[name];
  });
}

}  // namespace drrkit::jobs
