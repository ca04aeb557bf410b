#include "jobs/src/output/record.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <numeric>

#include "drrkit/io/camera_file.hpp"
#include "io/src/arrays/writers.hpp"
#include "io/src/input.hpp"

namespace drrkit::jobs {
namespace {

using Json = nlohmann::ordered_json;
constexpr std::int64_t kSamplesPerFolder = 1000;

std::string padded(std::int64_t number, std::size_t width) {
  const std::string digits = std::to_string(number);
  return std::string(width - std::min(width, digits.size()), '0') + digits;
}

std::string dump(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace) + '\n';
}

template <typename T>
std::span<const T> share_of(const std::vector<T>& all, const Radiographs& rendered, int view) {
  const std::size_t each = all.size() / rendered.count;
  return std::span(all).subspan(view * each, each);
}

std::string encode_image(const Description& job, std::span<const float> pixels) {
  const int width = job.panel.width, height = job.panel.height;
  if (job.output.encoding == Encoding::npy) return io::encode_npy(pixels, {height, width});
  if (job.output.encoding == Encoding::tiff)
    return io::encode_tiff({width, height, {pixels.begin(), pixels.end()}});
  const auto [black, white] = job.output.png_range;
  std::vector<std::uint8_t> bytes(2 * pixels.size());
  for (std::size_t at = 0; at < pixels.size(); ++at) {
    const double level = (pixels[at] - black) / (white - black);
    const unsigned grey =
        level > 0 ? static_cast<unsigned>(std::floor(65535 * std::min(level, 1.0) + 0.5)) : 0;
    bytes[2 * at] = grey >> 8;
    bytes[2 * at + 1] = grey & 255;
  }
  return io::encode_png(
      width, height, bytes,
      {.bits = 16, .bone_is_bright = job.physics.signal == Signal::line_integral, .fast = true});
}

Json describe_physics(const Description& job, const Sample& sample) {
  Json physics = Json::parse(job.shared_physics);
  if (sample.kvp) physics["kvp"] = *sample.kvp;
  if (job.energy) physics["energy"] = *job.energy;
  physics["photons"] = sample.shot.photons ? Json(*sample.shot.photons) : Json();
  physics["signal"] = to_string(job.physics.signal);
  return physics;
}

void describe_geometry(const Description& job, const Sample& sample, Json& line) {
  line["camera"] = Json::parse(format_camera(sample.shot.camera));
  if (const auto& arm = sample.arm) {
    line["arm"] = {{"primary", arm->primary},
                   {"secondary", arm->secondary},
                   {"roll", arm->roll},
                   {"sod", arm->sod},
                   {"isocentre", {arm->isocentre.x, arm->isocentre.y, arm->isocentre.z}}};
  }
  if (sample.misses) line["misses"] = true;
  for (std::size_t t = 0; t < job.tools.size(); ++t) {
    Json& rows = line["world_from_tool"][job.tools[t].tool.name];
    const std::optional<Pose>& pose = sample.world_from_tool[t];
    if (!pose) continue;
    const Eigen::Matrix4d m = pose->matrix();
    for (int row = 0; row < 4; ++row) rows.push_back({m(row, 0), m(row, 1), m(row, 2), m(row, 3)});
  }
}

}  // namespace

std::string tar_name(const Description& job, std::int64_t sample) {
  return "samples/" + padded(sample / job.output.samples_per_tar, 6) + ".tar";
}

Record make_record(const Description& job, Device device, const Sample& sample, const Radiographs& rendered,
                   int view) {
  Record record{sample.shot.sample, {}, {}};
  const bool is_tar = job.output.samples_per_tar > 0;
  const std::string stem = (is_tar ? "" : "samples/" + padded(record.id / kSamplesPerFolder, 6) + "/") +
                           padded(record.id, 9) + ".";
  const auto add = [&](const std::string& ending, std::string bytes) {
    return record.files.emplace_back(Record::File{stem + ending, std::move(bytes)}).name;
  };

  Json line{{"id", record.id}};
  if (is_tar) line["tar"] = tar_name(job, record.id);
  line["image"] = add(std::array{"tiff", "png", "npy"}[static_cast<int>(job.output.encoding)],
                      encode_image(job, share_of(rendered.images, rendered, view)));
  if (job.output.encoding == Encoding::png)
    line["png_range"] = {job.output.png_range.low, job.output.png_range.high};
  const int targets = static_cast<int>(job.targets.size()), width = rendered.width, height = rendered.height;
  for (int t = 0; t < targets && job.wanted.masks; ++t) {
    const std::size_t pixels = static_cast<std::size_t>(width) * height;
    std::vector<std::uint8_t> grey(pixels);
    std::ranges::transform(share_of(rendered.masks, rendered, view).subspan(t * pixels, pixels), grey.begin(),
                           [](std::uint8_t in) { return in * 255; });
    line["masks"][job.targets[t].name] =
        add(message("mask", t, ".png"),
            io::encode_png(width, height, grey, {.bone_is_bright = false, .fast = true}));
  }
  if (job.wanted.lengths)
    line["lengths"] = add(
        "lengths.npy", io::encode_npy(share_of(rendered.lengths, rendered, view), {targets, height, width}));
  if (job.wanted.shares)
    line["shares"] = add("shares.npy",
                         io::encode_npy(share_of(rendered.shares, rendered, view), {targets, height, width}));
  const std::span<const float> pixels = share_of(rendered.landmarks, rendered, view);
  for (std::size_t n = 0; n < job.landmarks.size(); ++n) {
    line["landmarks"][job.landmarks[n].name] = {
        {"column", pixels[2 * n]},
        {"row", pixels[2 * n + 1]},
        {"in_view", share_of(rendered.in_view, rendered, view)[n] != 0}};
  }
  line["volume"] = job.volumes[sample.volume].name;
  line["view"] = sample.view;
  describe_geometry(job, sample, line);
  line["physics"] = describe_physics(job, sample);
  line["seed"] = job.seed;
  line["quality"] = to_string(job.quality);
  line["device"] = device.is_cuda() ? "cuda" : "cpu";
  line["version"] = kFormatVersion;
  line["drrkit"] = DRRKIT_VERSION;
  record.line = dump(line);
  return record;
}

std::string tar_members(const Record& record) {
  constexpr std::size_t kBlock = 512;
  std::string tar;
  const auto add = [&](const std::string& name, const std::string& bytes) {
    // A ustar header, without an owner or a time, so that every run writes the same bytes.
    std::string header(kBlock, '\0');
    const auto put = [&](std::size_t offset, std::string_view text) {
      header.replace(offset, text.size(), text);
    };
    const auto put_octal = [&](std::size_t offset, std::size_t digits, std::size_t value) {
      for (; digits > 0; value /= 8) header[offset + --digits] = static_cast<char>('0' + value % 8);
    };
    put(0, name);
    put_octal(100, 7, 0644);
    put_octal(108, 7, 0);
    put_octal(116, 7, 0);
    put_octal(124, 11, bytes.size());
    put_octal(136, 11, 0);
    put(148, "        0");
    put(257, "ustar");
    put(263, "00");
    put_octal(148, 6, std::accumulate(header.begin(), header.end(), std::size_t{0}));
    header[154] = '\0';
    tar.append(header).append(bytes).append((kBlock - bytes.size() % kBlock) % kBlock, '\0');
  };
  for (const Record::File& file : record.files) add(file.name, file.bytes);
  add(padded(record.id, 9) + ".json", record.line);
  return tar;
}

Listing read_line(const std::string& line) {
  try {
    const Json json = Json::parse(line);
    std::vector<std::string> files{json.at(json.contains("tar") ? "tar" : "image")};
    for (const char* key : {"masks", "lengths", "shares"}) {
      if (json.contains("tar") || !json.contains(key)) continue;
      for (const Json& name : json[key]) files.push_back(name);
    }
    // A landmark's last digits depend on the device.
    std::string geometry = dump(json.at("camera"));
    for (const Json& mark : json.value("landmarks", Json())) {
      for (const char* key : {"column", "row"})
        geometry += mark.at(key).is_number() ? message(std::lround(mark[key].get<double>()), ' ') : "- ";
    }
    return {json.at("id"), files, std::hash<std::string>()(geometry)};
  } catch (const Json::exception&) {
    io::refuse("it is not a sample's line");
  }
}

std::string describe_job(const Job& job) {
  return dump({{"version", kFormatVersion},
               {"drrkit", DRRKIT_VERSION},
               {"fingerprint", job.fingerprint()},
               {"samples", job.size()},
               {"targets", job.target_names()},
               {"landmarks", job.landmark_names()},
               {"volumes", job.volume_names()},
               {"job", Json::parse(Description::of(job)->canonical)}},
              1);
}

std::string difference_from(const Job& job, const std::string& described) {
  const Json stored = Json::parse(described, nullptr, false);
  if (!stored.is_object() || !stored.contains("job") || !stored.contains("fingerprint"))
    return "its description is damaged";
  if (stored.value("version", Json()) != kFormatVersion) return "another version of drrkit wrote it";
  if (stored["fingerprint"] == job.fingerprint()) return {};
  for (const Json& change : Json::diff(stored["job"], Json::parse(Description::of(job)->canonical))) {
    std::string key = change["path"].get<std::string>();
    std::ranges::replace(key, '/', '.');
    if (key.size() > 1 && key != ".files") return io::printable(key.substr(1)) + " differs";
  }
  return "its list of CTs, its landmarks, a table or a mesh differs";
}

}  // namespace drrkit::jobs
