// Which files of a folder make up the volume.
#include "io/src/dicom/series.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "io/src/dicom/entry.hpp"
#include "io/src/dicom/phases.hpp"
#include "support/parallel.hpp"

namespace drrkit::io {
namespace {

/// Slices of one series that can form one volume.
struct Stack {
  const Entry* first = nullptr;
  std::vector<const Slice*> slices;
  std::string key;         ///< what --series calls it
  std::string phase = {};  ///< if it is one of several
  std::string warning = {};
};

bool is_other_modality(const Stack& stack) {
  return std::ranges::count(std::array{"MR", "PT", "NM", "US", "SEG", "RTDOSE"}, stack.first->modality) > 0;
}

std::vector<Stack> form_stacks(const std::vector<Entry>& entries) {
  std::vector<Stack> stacks;
  std::map<std::pair<std::string, bool>, std::vector<std::size_t>> of_series;
  for (const Entry& entry : entries) {
    for (const Slice& slice : entry.slices) {
      std::vector<std::size_t>& known = of_series[{entry.uid, entry.is_screenshot}];
      auto match =
          std::ranges::find_if(known, [&](std::size_t i) { return stacks[i].slices[0]->stacks_with(slice); });
      if (match == known.end()) {
        match = known.insert(match, stacks.size());
        stacks.push_back({&entry, {}, entry.number.empty() ? "0" : entry.number});
      }
      stacks[*match].slices.push_back(&slice);
    }
  }
  // A single image is not offered as a series beside a stack.
  const auto lone = [](const Stack& stack) { return stack.slices.size() == 1; };
  if (!std::ranges::all_of(stacks, lone)) std::erase_if(stacks, lone);
  std::map<std::string, int> total, seen;
  for (const Stack& stack : stacks) ++total[stack.key];
  for (Stack& stack : stacks) {
    if (total[stack.key] > 1) stack.key = message(stack.key, '.', ++seen[stack.key]);
  }
  return stacks;
}

/// The phases of stack 2 are 2.1, 2.2 and so on. They stay together where they can be read as one volume,
/// unless --series names one.
std::vector<Stack> split_phases(std::vector<Stack> stacks, const VolumeOptions& options) {
  std::vector<Stack> split;
  for (Stack& stack : stacks) {
    const Phases phases = find_phases(stack.slices);
    std::vector<Stack> parts;
    std::vector<std::string> names;
    for (const auto& [slices, label] : phases.each) {
      parts.push_back({stack.first, slices, message(stack.key, '.', parts.size() + 1), label});
      names.push_back(message(parts.back().key, " (", label, ")"));
    }
    const bool is_named = std::ranges::count(parts, options.series, &Stack::key) > 0;
    if (!parts.empty() && (is_named || (phases.share_positions && !options.allow_duplicates))) {
      split.insert(split.end(), parts.begin(), parts.end());
      continue;
    }
    if (!parts.empty() && !phases.share_positions) {
      stack.warning =
          "its slices alternate between acquisitions; if those are phases, choose one with --series: " +
          list_names(names);
    }
    split.push_back(std::move(stack));
  }
  return split;
}

std::string describe(const Stack& stack) {
  const Frame& frame = stack.slices[0]->frame;
  const std::string& description = stack.first->description;
  return message(stack.key, " (", stack.first->modality, description.empty() ? "" : " '" + description + "'",
                 stack.phase.empty() ? "" : ", " + stack.phase, ", ", stack.slices.size(), " slices of ",
                 frame.width, "x", frame.height, ")");
}

/// The stacks that the user may mean. `given` is the slice that was named, if one was.
std::vector<Stack> select_stacks(std::vector<Stack> stacks, const Entry* given, const std::string& series) {
  const auto keep = [&](const auto& wanted) {
    const bool any = std::ranges::any_of(stacks, wanted);
    if (any) std::erase_if(stacks, [&](const Stack& stack) { return !wanted(stack); });
    return any;
  };
  const auto list = [&] {
    std::vector<std::string> names;
    std::ranges::transform(stacks, std::back_inserter(names), describe);
    return list_names(names, 30);
  };
  if (!series.empty()) {
    if (!keep([&](const Stack& s) {
          return (s.key + '.').starts_with(series + '.') || s.first->uid == series ||
                 s.first->number == series;
        })) {
      refuse("it has no series ", printable(series), "; --series can be ", list());
    }
  } else if (given != nullptr) {
    if (!keep([&](const Stack& s) { return s.first->uid == given->uid; })) {
      refuse("it is a lone slice; give one of another series: ", list());
    }
    if (given->slices.size() == 1)
      keep([&](const Stack& s) { return s.slices[0]->stacks_with(given->slices[0]); });
    keep([&](const Stack& s) {
      return std::ranges::any_of(
          s.slices, [&](const Slice* slice) { return slice->frame.path == given->path.native(); });
    });
  } else {
    keep([](const Stack& s) { return !s.first->is_screenshot && !is_other_modality(s); });
    keep([](const Stack& s) { return s.first->modality == "CT"; });
  }
  if (stacks.size() > 1) {
    const bool has_phases = std::ranges::any_of(stacks, [](const Stack& s) { return !s.phase.empty(); });
    refuse(
        "it holds ", stacks.size(), has_phases ? " series or phases" : " series",
        "; choose one with --series: ", list(),
        has_phases ? "; --allow-duplicates joins phases, and keeps the earliest slice at each position" : "");
  }
  return stacks;
}

/// The name with each number as '#'.
std::string name_pattern(const fs::path& path) {
  std::string pattern;
  for (const char c : path.filename().string()) {
    const bool digit = c >= '0' && c <= '9';
    if (!digit || !pattern.ends_with('#')) pattern += digit ? '#' : c;
  }
  return path.parent_path() / pattern;
}

/// Refuses the series if a file that may belong to it is unreadable, and lists all that is left out.
void report_unused_files(const std::vector<Entry>& entries, const Stack& chosen, Notes& notes) {
  const std::set<const Slice*> used(chosen.slices.begin(), chosen.slices.end());
  std::set<std::string> patterns;
  for (const Slice* slice : chosen.slices) patterns.insert(name_pattern(slice->frame.path));
  std::map<std::string, std::vector<std::string>> left_out;
  std::vector<std::string> mismatched;
  for (const Entry& entry : entries) {
    const bool same_series = entry.uid == chosen.first->uid;
    if (!entry.error.empty() && (same_series || entry.uid.empty())) throw_unreadable(entry.path, entry.error);
    if (!entry.is_dicom && !is_hidden(entry.path)) {
      // All that is left of a slice may be its name, or the start of its blank preamble.
      std::error_code unknown;
      const std::uintmax_t size = fs::file_size(entry.path, unknown);
      const bool stub =
          size < kMetaStart && (size > 0 || has_ending(entry.path, ".dcm")) &&
          InputFile(entry.path).head(kPreambleBytes).find_first_not_of('\0') == std::string::npos;
      if (stub || patterns.contains(name_pattern(entry.path))) {
        throw_unreadable(entry.path,
                         "it looks like a slice that is cut short or damaged; copy it again, or remove it");
      }
    }
    if (!entry.error.empty()) left_out["unreadable, of another series"].push_back(entry.name);
    if (!entry.ignored.empty()) left_out[entry.ignored].push_back(entry.name);
    for (const Slice& slice : entry.slices) {
      if (used.contains(&slice)) continue;
      if (entry.is_screenshot && !chosen.first->is_screenshot) {
        left_out["a screenshot"].push_back(slice.name);
      } else if (same_series && !slice.stacks_with(*chosen.slices[0])) {
        mismatched.push_back(slice.name);
      } else {
        left_out[same_series ? "of another phase" : "of another series"].push_back(slice.name);
      }
    }
  }
  for (const auto& [why, names] : left_out) inform(notes, "ignored (", why, "): ", list_names(names));
  if (!mismatched.empty()) {
    warn(notes,
         "ignored slices of this series with another size, spacing or orientation: ", list_names(mismatched));
  }
}

/// Parts that are missing from either end of a concatenation leave no gap among the slices.
void check_concatenation(const std::vector<Entry>& entries, const std::string& uid, Notes& notes) {
  std::set<int> found;
  int total = 0;
  for (const Entry& entry : entries) {
    if (uid.empty() || entry.part.uid != uid) continue;
    found.insert(entry.part.number);
    total = std::max(total, entry.part.total);
  }
  if (std::ssize(found) < total) {
    warn(notes, "it is a concatenation of at least ", total, " files, of which its folder has ", found.size(),
         ", so slices are missing; copy all files with its ", tag::kConcatenationUid);
  }
}

}  // namespace

std::optional<PlacedValues> read_dicom_volume(const fs::path& path, const VolumeOptions& options) {
  std::error_code unknown;
  const bool is_folder = fs::is_directory(path, unknown);
  const fs::path folder = is_folder ? path : path.has_parent_path() ? path.parent_path() : ".";
  std::optional<Entry> given;
  if (!is_folder) {
    given = inspect_entry(folder / path.filename(), folder);
    if (!given->error.empty()) refuse(given->error);
    if (!given->is_dicom) refuse("it is cut short, or is not DICOM; copy it again");
    if (given->ignored == "a DICOMDIR") return read_dicom_volume(folder, options);
    if (given->slices.empty()) refuse("it is ", given->ignored, "; give a CT's folder, or one of its slices");
  }
  std::vector<Entry> entries;
  if (given && given->slices.size() > 1 && given->part.uid.empty()) {
    entries.push_back(*given);
  } else {
    const std::vector<fs::path> files = list_files(folder, is_folder);
    entries.resize(files.size());
    parallel_for(files.size(), [&](std::size_t i) { entries[i] = inspect_entry(files[i], folder); });
    if (given && !given->part.uid.empty()) {
      std::erase_if(entries, [&](const Entry& entry) {
        return !entry.slices.empty() && entry.part.uid != given->part.uid;
      });
    }
  }

  const std::vector<Stack> stacks = split_phases(form_stacks(entries), options);
  if (stacks.empty()) {
    std::vector<std::string> others;
    for (const Entry& entry : entries) {
      if (!entry.error.empty()) throw_unreadable(entry.path, entry.error);
      if (entry.is_dicom) others.push_back(message(entry.name, " is ", entry.ignored));
    }
    if (!others.empty()) refuse("it holds no CT slices: ", list_names(others, 4));
    return std::nullopt;
  }
  const Stack chosen = select_stacks(stacks, given ? &*given : nullptr, options.series)[0];
  Notes notes = chosen.first->notes;
  inform(notes, "read series ", describe(chosen));
  if (!chosen.warning.empty()) warn(notes, chosen.warning);
  check_concatenation(entries, chosen.first->part.uid, notes);
  report_unused_files(entries, chosen, notes);

  std::vector<Slice> slices;
  slices.reserve(chosen.slices.size());
  for (const Slice* slice : chosen.slices) slices.push_back(*slice);
  PlacedValues placed = stack_slices(std::move(slices), options, std::move(notes));
  if (is_other_modality(chosen)) placed.not_hu = "its values are of the modality " + chosen.first->modality;
  return placed;
}

}  // namespace drrkit::io
