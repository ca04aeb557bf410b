#include "jobs/src/output/record.hpp"

#include <algorithm>
#include <cmath>

#include "io/common/encoders.hpp"
#include "io/common/refusal.hpp"
#include "jobs/src/output/drawn_values.hpp"
#include "jobs/src/output/masks.hpp"
#include "jobs/src/output/tar.hpp"

namespace drrkit::jobs {
namespace {

constexpr std::int64_t kSamplesPerFolder = 1000;
/// In the names of a sample's files, and of its folder or tar file.
constexpr std::size_t kSampleDigits = 9, kFolderDigits = 6;

std::string padded(std::int64_t number, std::size_t width) {
  const std::string digits = std::to_string(number);
  return std::string(width - std::min(width, digits.size()), '0') + digits;
}

template <typename T>
std::span<const T> slice_of(const std::vector<T>& all, const Radiographs& rendered, int view) {
  const std::size_t each = all.size() / rendered.count;
  return std::span(all).subspan(view * each, each);
}

std::string encode_image(const Description& job, const Sample& sample, std::span<const float> pixels) {
  const int width = job.panel.width, height = job.panel.height;
  if (job.output.encoding == Encoding::npy) return io::encode_npy(pixels, {height, width});
  if (job.output.encoding == Encoding::tiff)
    return io::encode_tiff({width, height, {pixels.begin(), pixels.end()}});
  const double black = job.output.png_range.low, white = job.output.png_range.high;
  // COCO's readers clip 16 bits.
  const int bits = job.output.layout == Layout::coco ? 8 : 16;
  std::vector<std::uint8_t> bytes;
  bytes.reserve(2 * pixels.size());
  for (const float pixel : pixels) {
    const double level = (pixel - black) / (white - black);
    const unsigned grey =
        level > 0 ? static_cast<unsigned>(std::floor(((1 << bits) - 1) * std::min(level, 1.0) + 0.5)) : 0;
    if (bits == 16) bytes.push_back(grey >> 8);
    bytes.push_back(grey & 255);
  }
  const std::optional<Display> display = display_of(job, sample);
  return io::encode_png(
      width, height, bytes,
      {.bits = bits,
       .bone_is_bright = display ? display->shows_bone_white() : job.physics.signal == Signal::line_integral,
       .fast = true,
       .range = bits == 16 ? std::optional(std::array{black, white}) : std::nullopt});
}

std::string encode_mask(const Description& job, std::span<const std::uint8_t> flags) {
  std::vector<std::uint8_t> grey(flags.size());
  std::ranges::transform(flags, grey.begin(), [](std::uint8_t in) { return in * 255; });
  return io::encode_png(job.panel.width, job.panel.height, grey, {.bone_is_bright = false, .fast = true});
}

}  // namespace

std::string tar_name(const Description& job, std::int64_t sample) {
  return "samples/" + padded(sample / job.output.samples_per_tar, kFolderDigits) + ".tar";
}

Record make_record(const Description& job, Device device, const Sample& sample, const InputHashes& hashes,
                   const Radiographs& rendered, int view) {
  Record record{sample.shot.sample, {}, {}};
  const bool is_tar = job.output.is_tar();
  const std::string stem =
      (is_tar ? "" : "samples/" + padded(record.id / kSamplesPerFolder, kFolderDigits) + "/") +
      padded(record.id, kSampleDigits) + ".";
  const auto add = [&](const std::string& ending, std::string bytes) {
    return record.files.emplace_back(Record::File{stem + ending, std::move(bytes)}).name;
  };

  Json line{{"id", record.id}};
  if (is_tar) line["tar"] = tar_name(job, record.id);
  const bool is_nnunet = job.output.layout == Layout::nnunet;
  const std::string nnunet_case = "drr_" + padded(record.id, kSampleDigits);
  add(job.output.ending(), encode_image(job, sample, slice_of(rendered.images, rendered, view)));
  if (is_nnunet) record.files.back().name = "imagesTr/" + nnunet_case + "_0000.png";
  line["image"] = record.files.back().name;
  if (job.output.encoding == Encoding::png)
    line["png_range"] = {job.output.png_range.low, job.output.png_range.high};
  const int targets = static_cast<int>(job.targets.size()), width = rendered.width, height = rendered.height;
  const Masks masks{slice_of(rendered.masks, rendered, view), width, height};
  const bool is_coco = job.output.layout == Layout::coco;
  if (is_coco) line["coco"] = Json::array();
  for (int t = 0; t < targets && job.wanted.masks; ++t) {
    if (!is_coco && !is_nnunet)
      append(line["masks"], job.targets[t].name,
             add(message("mask", t, ".png"), encode_mask(job, masks.of(t))));
    if (job.output.has_boxes) append(line["boxes"], job.targets[t].name, masks.box(t));
    if (is_coco && !masks.box(t).is_null()) line["coco"].push_back(masks.annotation(t, record.id));
  }
  if (job.output.has_label_image) {
    add("labels.png",
        io::encode_png(width, height, masks.label_image(), {.bone_is_bright = false, .fast = true}));
    if (is_nnunet) record.files.back().name = "labelsTr/" + nnunet_case + ".png";
    line["label_image"] = record.files.back().name;
  }
  if (job.wanted.cut) line["cut"] = add("cut.png", encode_mask(job, slice_of(rendered.cut, rendered, view)));
  if (job.wanted.scatter)
    line["scatter"] =
        add("scatter.npy", io::encode_npy(slice_of(rendered.scatter, rendered, view), {height, width}));
  const auto add_planes = [&](const std::string& key, const std::vector<float>& all, int planes) {
    line[key] = add(key + ".npy", io::encode_npy(slice_of(all, rendered, view), {planes, height, width}));
  };
  if (!rendered.scatter_parts.empty())
    add_planes("scatter_parts", rendered.scatter_parts, kScatterPartPlanes);
  if (job.wanted.lengths) add_planes("lengths", rendered.lengths, targets);
  if (job.wanted.shares) add_planes("shares", rendered.shares, targets);
  const std::span<const float> pixels = slice_of(rendered.landmarks, rendered, view);
  for (std::size_t n = 0; n < job.landmarks.size(); ++n) {
    append(line["landmarks"], job.landmarks[n].name,
           {{"column", pixels[2 * n]},
            {"row", pixels[2 * n + 1]},
            {"in_view", slice_of(rendered.in_view, rendered, view)[n] != 0}});
  }
  line["volume"] = job.volumes[sample.volume].name;
  line["hashes"] = hashes;
  line["view"] = sample.view;
  describe_drawn(job, sample, line);
  if (!rendered.photons.empty()) line["physics"]["photons"] = rendered.photons[view];
  line["seed"] = job.noise_seed;
  line["quality"] = to_string(job.quality);
  line["device"] = device.is_cuda() ? "cuda" : "cpu";
  line["version"] = kFormatVersion;
  line["drrkit"] = DRRKIT_VERSION;
  record.line = dump(line);
  return record;
}

std::string tar_members(const Record& record) {
  std::string tar;
  for (const Record::File& file : record.files) append_to_tar(tar, file.name, file.bytes);
  append_to_tar(tar, padded(record.id, kSampleDigits) + ".json", record.line);
  return tar;
}

ManifestEntry read_line(const std::string& line) {
  try {
    const auto json = nlohmann::json::parse(line);  // an ordered one takes quadratic time in the landmarks
    std::vector<std::string> files{json.at(json.contains("tar") ? "tar" : "image")};
    for (const char* key : {"masks", "lengths", "shares", "cut", "scatter", "scatter_parts", "label_image"}) {
      if (json.contains("tar") || !json.contains(key)) continue;
      for (const auto& name : json[key]) files.push_back(name);
    }
    // A landmark's last digits depend on the device.
    std::string geometry = json.at("camera").dump();
    for (const auto& mark : json.value("landmarks", nlohmann::json())) {
      for (const char* key : {"column", "row"})
        geometry += mark.at(key).is_number() ? message(std::lround(mark[key].get<double>()), ' ') : "- ";
    }
    return {json.at("id"), files, std::hash<std::string>()(geometry), json.value("hashes", InputHashes())};
  } catch (const Json::exception&) {
    io::refuse("it is not a sample's line");
  }
}

}  // namespace drrkit::jobs
