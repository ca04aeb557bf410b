#include "jobs/src/description/pose_table.hpp"

#include <algorithm>
#include <numbers>

#include "io/common/encoding.hpp"
#include "io/common/numbers.hpp"
#include "io/common/refusal.hpp"
#include "io/common/table.hpp"
#include "jobs/src/description/names.hpp"
#include "support/text.hpp"

namespace drrkit::jobs {
namespace {

using io::refuse;
using io::Row;

constexpr int kMatrix = PoseTable::kNamed;  ///< the first of the matrix's 16 entries
constexpr int kSlots = kMatrix + 16;
/// Half a million matrices, as numpy.savetxt writes them. docs/reference/data-sets.md states this limit.
constexpr std::uint64_t kMaxTableBytes = std::uint64_t{256} << 20;

/// As PoseTable::Column, and then the matrix.
std::vector<std::string> column_names() {
  std::vector<std::string> names = {"primary", "secondary", "roll", "sod", "x",  "y",
                                    "z",       "sdd",       "fx",   "fy",  "cx", "cy"};
  for (int entry = 0; entry < 16; ++entry) names.push_back(message("m", entry / 4, entry % 4));
  return names;
}

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

struct Heading {
  int slot = -1;
  double factor = 1;     ///< to degrees or millimetres
  bool is_name = false;  ///< its column only tells rows apart
};

Heading read_heading(std::string_view text) {
  static const std::vector<std::string> names = column_names();
  double turn = 1;
  double mm = 1;
  std::string name;
  for (const std::string& word : io::heading_words(text)) {
    if (is_among(word, {"rad", "radian", "radians"})) {
      turn = 180 / std::numbers::pi;
    } else if (const auto length = io::millimetres_in(word)) {
      mm = *length;
    } else if (!is_among(word, {"deg", "degree", "degrees", "\u00B0", "in", "px", "angle", "positioner",
                                "aim", "isocentre", "isocenter", "lps"})) {
      name += word;
    }
  }
  if (name == "distancesourcetopatient") name = "sod";
  if (name == "distancesourcetodetector" || name == "sid") name = "sdd";
  const auto slot = static_cast<int>(std::ranges::find(names, name) - names.begin());
  if (slot == kSlots) {
    return {.is_name = name.starts_with("unnamed") ||
                       is_among(name, {"id", "name", "view", "index", "frame", "no", "nr", "number", "n", "#",
                                       "pose", "label", "note", "notes", "comment", "comments"})};
  }
  const bool is_length =
      (slot >= PoseTable::sod && slot <= PoseTable::sdd) || (slot >= kMatrix && (slot - kMatrix) % 4 == 3);
  return {slot, slot <= PoseTable::roll ? turn : is_length ? mm : 1};
}

int known_headings(const Row& row) {
  return static_cast<int>(std::ranges::count_if(row.cells, [](const std::string& cell) {
    return !io::Table::is_number(cell) && read_heading(cell).slot >= 0;
  }));
}

/// The row that names the most columns. Its line is 0 if it stands in a comment, or is only implied.
Row find_header(const io::Table& table) {
  Row header;
  int most = 0;
  const auto consider = [&](const Row& row) {
    const int known = known_headings(row);
    if (known > most || (known > 0 && known == most && row.cells != header.cells)) header = row;
    most = std::max(most, known);
  };
  for (const std::string& comment : table.comments()) {
    const Row row = io::header_in(comment);
    if (!table.rows().empty() && row.cells.size() == table.rows()[0].cells.size()) consider(row);
  }
  for (const Row& row : table.rows()) {
    if (std::ranges::any_of(row.cells, io::Table::is_number) && most > 1) break;
    consider(row);
  }
  if (most > 0) return header;
  const Row first = table.rows().empty() ? Row() : table.rows()[0];
  const auto count = std::ssize(first.cells);
  if ((count != 12 && count != 16) || !std::ranges::all_of(first.cells, io::Table::is_number)) {
    refuse(
        "it has no header that names its columns; start it with primary,secondary for C-arm angles, or with "
        "m00,m01,...,m23 for world_from_camera");
  }
  const std::vector<std::string> names = column_names();
  return {0, {names.begin() + kMatrix, names.begin() + kMatrix + count}};
}

/// Refuses columns that do not make up one kind of camera.
void check_columns(const std::array<bool, kSlots>& has, int line) {
  const std::vector<std::string> names = column_names();
  const std::string where = line > 0 ? message("line ", line) : "its header";
  const auto all_or_none = [&](int first, int end) {
    const auto present = std::find(&has[first], has.data() + end, true) - has.data();
    const auto absent = std::find(&has[first], has.data() + end, false) - has.data();
    if (present < end && absent < end)
      refuse(where, " has the column ", names[present], " but not ", names[absent]);
    return present < end;
  };
  const bool matrix = all_or_none(kMatrix, kMatrix + 12);
  if (all_or_none(kMatrix + 12, kSlots)) all_or_none(kMatrix, kSlots);
  all_or_none(PoseTable::x, PoseTable::z + 1);
  all_or_none(PoseTable::fx, PoseTable::cy + 1);
  const auto arm = std::find(has.data(), &has[PoseTable::sdd], true) - has.data();
  if (matrix && arm < PoseTable::sdd)
    refuse(where, " has both a matrix and the column ", names[arm], "; keep one");
}

void add_row(PoseTable& poses, const std::array<bool, kSlots>& has,
             const std::array<double, kSlots>& values) {
  for (int slot = 0; slot < kMatrix; ++slot) {
    if (!has[slot]) continue;
    const bool is_distance = slot == PoseTable::sod || slot == PoseTable::sdd;
    if ((is_distance && values[slot] <= 0) || std::abs(values[slot]) > 1e6 ||
        ((slot == PoseTable::fx || slot == PoseTable::fy) && values[slot] == 0)) {
      refuse(column_names()[slot], " cannot be ", values[slot]);
    }
    poses.columns[slot].push_back(values[slot]);
  }
  if (has[kMatrix])
    poses.world_from_camera.push_back(Pose::from_matrix(Eigen::Matrix4d(&values[kMatrix]).transpose()));
  ++poses.rows;
}

PoseTable parse_poses(const io::Table& table) {
  const Row header = find_header(table);
  std::vector<Heading> headings;
  std::array<bool, kSlots> has{};
  for (const std::string& cell : header.cells) {
    const int slot = headings.emplace_back(read_heading(cell)).slot;
    if (slot >= 0 && std::exchange(has[slot], true))
      refuse("it has the column ", column_names()[slot], " twice");
  }
  if (!header.cells.empty() && header.cells[0].empty())
    headings[0].is_name = true;  // as pandas writes its index

  PoseTable poses;
  for (const Row& row : table.rows()) {
    if (row.line <= header.line || row.cells == header.cells) continue;
    row.require_fits(header);
    std::array<double, kSlots> values{};
    values.back() = 1;
    for (std::size_t column = 0; column < headings.size(); ++column) {
      const auto& [slot, factor, is_name] = headings[column];
      const std::string& heading = header.cells[column];
      if (slot >= 0) {
        values[slot] = factor * table.number(row, column, io::printable(heading));
      } else if (is_among(lower(row.cell(column)), {"total", "sum", "mean", "average"})) {
        refuse("line ", row.line, " looks like a spreadsheet's total; remove it");
      } else if (!is_name && io::Table::is_number(row.cell(column))) {
        refuse("line ", row.line, " has a number in the unknown column '", io::printable(heading), "'",
               suggest(heading, column_names()), " Name it 'note' to have it ignored");
      }
    }
    if (poses.rows == 0) check_columns(has, header.line);
    try {
      add_row(poses, has, values);
      poses.lines.push_back(row.line);
    } catch (const InvalidArgument& error) {
      refuse("line ", row.line, ": ", error.what());
    }
  }
  if (poses.rows == 0) refuse("it holds no pose");
  return poses;
}

}  // namespace

PoseTable read_pose_table(const std::filesystem::path& path) {
  PoseTable poses =
      io::reading(path, [&] { return parse_poses(io::Table(io::read_text(path, kMaxTableBytes))); });
  poses.path = path;
  return poses;
}

}  // namespace drrkit::jobs
