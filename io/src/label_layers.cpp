#include "io/src/label_layers.hpp"

#include <algorithm>
#include <set>

#include "geometry/common/runs.hpp"
#include "io/common/numbers.hpp"

namespace drrkit::io {
namespace {

/// Whether the first channel is the background of a one-hot encoding: every voxel is in just one channel, and
/// the first has a corner of the grid.
bool has_background_channel(const LabelLayers& channels, std::size_t voxel_count) {
  std::size_t total = 0;
  for (const auto& channel : channels) total += channel.empty() ? 0 : channel[0].voxel_count();
  if (channels[0].empty()) return false;
  // Probabilities may leave a few voxels in no channel.
  const bool fills = total <= voxel_count && total >= voxel_count - voxel_count / 20;
  const std::vector<Structure::Run>& runs = channels[0][0].runs;
  return fills && (runs.front().start == 0 || runs.back().start + runs.back().length == voxel_count);
}

/// The voxels of the structures with these ids.
std::vector<Structure::Run> united_runs(const std::vector<Structure>& structures,
                                        const std::vector<int>& ids) {
  std::vector<Structure::Run> all;
  for (const Structure& structure : structures) {
    if (std::ranges::count(ids, structure.id) > 0)
      all.insert(all.end(), structure.runs.begin(), structure.runs.end());
  }
  merge_runs(all);
  return all;
}

}  // namespace

std::vector<Structure> slicer_segments(const StoredArray& array, LabelLayers layers) {
  std::vector<Structure> segments;
  for (int n = 0; array.fields.contains(message("Segment", n, "_Name")); ++n) {
    const auto field = [&](const char* key) { return array.field(message("Segment", n, '_', key)); };
    const double layer = parse_number(field("Layer")).value_or(layers.size() > 1 ? n : 0);
    const double value = parse_number(field("LabelValue")).value_or(1);
    if (layer < 0 || layer >= static_cast<double>(layers.size()))
      refuse("segment ", n, " is in a layer that it lacks");
    std::vector<Structure>& found = layers[static_cast<std::size_t>(layer)];
    const auto match = std::ranges::find(found, value, &Structure::id);
    segments.push_back(
        {layers.size() == 1 && match != found.end() ? match->id : n + 1, printable(field("Name"), 200), {}});
    if (match != found.end()) segments.back().runs = match->runs;
  }
  return segments;
}

std::vector<Structure> channel_structures(LabelLayers channels, std::size_t voxel_count, Notes& notes) {
  std::vector<Structure> structures;
  if (std::ranges::any_of(channels, [](const auto& channel) { return channel.size() > 1; })) {
    for (auto& channel : channels) std::ranges::move(channel, std::back_inserter(structures));
    std::ranges::sort(structures, {}, &Structure::id);
    if (const auto twice = std::ranges::adjacent_find(structures, {}, &Structure::id);
        twice != structures.end()) {
      refuse("two of its ", channels.size(), " channels have the label ", twice->id,
             "; save one mask in each channel, or the label map that you want by itself");
    }
    inform(notes, "read a label map from each of its ", channels.size(), " channels");
    return structures;
  }
  const std::size_t first = has_background_channel(channels, voxel_count) ? 1 : 0;
  for (std::size_t c = first; c < channels.size(); ++c) {
    structures.push_back({static_cast<int>(c + 1 - first), "", {}});
    if (!channels[c].empty()) structures.back().runs = std::move(channels[c][0].runs);
  }
  inform(notes, "read a mask from each of its ", channels.size(), " channels; ",
         first == 1 ? "the first is the background, and the second" : "the first", " has the id 1");
  return structures;
}

void apply_names(LoadedLabels& loaded, LabelNames names) {
  loaded.notes.insert(loaded.notes.end(), names.notes.begin(), names.notes.end());
  if (names.by_id.empty() && names.regions.empty()) return;
  std::set<int> in_regions;
  for (const auto& [name, ids] : names.regions) in_regions.insert(ids.begin(), ids.end());
  std::vector<Structure> structures = loaded.labels.structures();
  std::vector<std::string> unnamed;
  for (Structure& structure : structures) {
    if (const auto entry = names.by_id.extract(structure.id)) {
      structure.name = entry.mapped();
    } else if (!in_regions.contains(structure.id)) {
      unnamed.push_back(std::to_string(structure.id));
    }
  }
  for (const auto& [id, name] : names.by_id) structures.push_back({id, name, {}});
  std::ranges::stable_sort(structures, {}, &Structure::id);
  int last_id =
      std::max(structures.empty() ? 0 : structures.back().id, in_regions.empty() ? 0 : *in_regions.rbegin());
  for (const auto& [name, ids] : names.regions)
    structures.push_back({++last_id, name, united_runs(structures, ids)});
  if (!unnamed.empty()) warn(loaded.notes, "the table of names lacks the ids ", list_names(unnamed));
  loaded.labels = Labels(loaded.labels.grid(), std::move(structures));
}

}  // namespace drrkit::io
