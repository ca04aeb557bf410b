#include "drrkit/io/landmark_file.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "io/common/encoding.hpp"
#include "io/common/input.hpp"
#include "io/common/numbers.hpp"
#include "io/common/table.hpp"
#include "io/src/text/json.hpp"
#include "support/atomic_file.hpp"
#include "support/text.hpp"

namespace drrkit::io {
namespace {

/// Which columns hold what, and the factor that takes each coordinate to LPS and mm.
struct LandmarkColumns {
  std::array<std::size_t, 3> axes = {1, 2, 3};
  std::array<double, 3> factors = {1, 1, 1};
  std::optional<std::size_t> name;
  std::optional<std::size_t> defined;
};

/// Slicer has written both names and numbers.
bool is_ras(std::string_view system) {
  const std::string name = lower(trim(system));
  if (name != "ras" && name != "0" && name != "lps" && name != "1") {
    refuse("its coordinate system is '", printable(system), "'; it must be RAS or LPS");
  }
  return name == "ras" || name == "0";
}

void add_landmark(std::vector<Landmark>& landmarks, std::string_view name, const Point3D& position) {
  if (!position.eigen().allFinite()) refuse("landmark ", landmarks.size() + 1, " is infinitely far away");
  landmarks.push_back({name.empty() ? std::to_string(landmarks.size() + 1) : std::string(name), position});
}

std::vector<Landmark> parse_markups(const Json& root) {
  std::vector<Landmark> landmarks;
  for (const Json& markup : member(root, "markups")) {
    const double side = is_ras(text_at(markup, "coordinateSystem", "LPS")) ? -1 : 1;
    // The unit is a name, or a code whose first part is the name.
    const Json* unit = markup.contains("coordinateUnits") ? &markup["coordinateUnits"] : nullptr;
    if (unit != nullptr && unit->is_array() && !unit->empty()) unit = &unit->front();
    const auto mm = unit == nullptr ? 1 : millimetres_in(unit->is_string() ? unit->get<std::string>() : "");
    if (!mm) refuse("its coordinateUnits must be mm or um");
    if (!markup.contains("controlPoints")) continue;
    for (const Json& point : markup["controlPoints"]) {
      if (text_at(point, "positionStatus", "defined") != "defined") continue;
      const Eigen::Vector3d p = *mm * matrix_at<3, 1>(point, "position");
      add_landmark(landmarks, text_at(point, "label", ""), {side * p.x(), side * p.y(), p.z()});
    }
  }
  return landmarks;
}

/// The columns, if `row` is a header: one with x, y, z, or l, p, s, or r, a, s, each with any unit.
std::optional<LandmarkColumns> landmark_header(const Row& row, bool ras) {
  LandmarkColumns columns;
  std::array<int, 3> found = {0, 0, 0};
  for (std::size_t column = 0; column < row.cells.size(); ++column) {
    std::vector<std::string> words = heading_words(row.cells[column]);
    double mm = 1;
    bool flipped = ras;
    std::erase_if(words, [&](const std::string& word) {
      if (word == "ras" || word == "lps") flipped = word == "ras";
      mm = millimetres_in(word).value_or(mm);
      return millimetres_in(word) || word == "ras" || word == "lps" || word == "in" || word == "world" ||
             word.starts_with("pos") || word.starts_with("coord");
    });
    constexpr std::string_view kLetters = "xyzlpsra";
    const std::size_t letter =
        words.size() == 1 && words[0].size() == 1 ? kLetters.find(words[0]) : kLetters.size();
    if (letter >= kLetters.size()) continue;
    if (letter >= 3) flipped = letter >= 6;
    const std::size_t axis = letter % 3;
    ++found[axis];
    columns.axes[axis] = column;
    columns.factors[axis] = flipped && axis < 2 ? -mm : mm;
  }
  if (std::ranges::min(found) == 0) return std::nullopt;
  if (std::ranges::max(found) > 1)
    refuse("line ", row.line, " names a coordinate twice; keep one set of three");
  columns.name = row.find({"name", "label", "landmark", "landmarkname", "point", "fiducial", "marker", "id"});
  if (!columns.name && std::ranges::min(columns.axes) > 0) columns.name = std::ranges::min(columns.axes) - 1;
  columns.defined = row.find({"defined"});
  return columns;
}

std::vector<Landmark> parse_landmark_table(const Table& table, bool fcsv) {
  std::optional<bool> stated;
  std::optional<Row> header;
  for (const std::string& comment : table.comments()) {
    const std::size_t equals = comment.find_first_of("=:");
    const std::string key = lower(trim(comment.substr(0, equals)));
    const std::string value = comment.substr(equals + 1);
    fcsv |= key.starts_with("markups fiducial file");
    if (key == "coordinatesystem") stated = is_ras(value.substr(0, value.find_first_of(",;")));
    Row row = header_in(key == "columns" ? value : comment);  // Slicer writes it after "columns ="
    row.line = 1;
    if ((key == "columns" || row.cells.size() <= 4) && landmark_header(row, false)) header = row;
  }
  const bool ras = stated.value_or(fcsv);  // before Slicer named the system, it was RAS
  const std::vector<Row>& rows = table.rows();
  auto first =
      std::ranges::find_if(rows, [&](const Row& row) { return landmark_header(row, ras).has_value(); });
  if (first != rows.end()) {
    header = *first++;
  } else {
    first = rows.begin();
    const std::size_t count = rows.empty() ? 0 : rows[0].cells.size();
    if (!header && fcsv) header = Row{0, {"id", "x", "y", "z", "", "", "", "", "", "", "", "label"}};
    if (!header && count == 3 && Table::is_number(rows[0].cells[0])) header = Row{0, {"x", "y", "z"}};
    if (!header && count == 4 && Table::is_number(rows[0].cells[3])) header = Row{0, {"name", "x", "y", "z"}};
    if (!header)
      refuse("it has no header that names the coordinates; start it with name,x,y,z (LPS) or name,r,a,s");
  }

  const LandmarkColumns columns = landmark_header(*header, ras).value();
  std::vector<Landmark> landmarks;
  for (auto row = first; row != rows.end(); ++row) {
    if (row->cells == header->cells || (columns.defined && row->cell(*columns.defined) == "0")) continue;
    if (!fcsv) row->require_fits(*header);
    const auto at = [&](int axis) {
      return columns.factors[axis] *
             table.number(*row, columns.axes[axis], header->cells[columns.axes[axis]]);
    };
    add_landmark(landmarks, columns.name ? row->cell(*columns.name) : "", {at(0), at(1), at(2)});
    if (const std::string name = lower(landmarks.back().name); name == "total" || name == "sum") {
      refuse("line ", row->line, " looks like a spreadsheet's total; remove it, or rename the landmark");
    }
  }
  return landmarks;
}

}  // namespace
}  // namespace drrkit::io

namespace drrkit {

std::vector<Landmark> read_landmarks(const std::filesystem::path& path) {
  return io::reading(path, [&] {
    const std::string text = io::read_text(path);
    std::vector<Landmark> landmarks =
        io::is_json_object(text) ? io::parse_markups(io::parse_json(text))
                                 : io::parse_landmark_table(io::Table(text), io::has_ending(path, ".fcsv"));
    if (landmarks.empty()) io::refuse("it holds no landmark with a position");
    return landmarks;
  });
}

std::vector<std::pair<std::string, Pixel>> read_image_landmarks(const std::filesystem::path& path) {
  return io::reading(path, [&] {
    const io::Table table(io::read_text(path));
    for (auto header = table.rows().begin(); header != table.rows().end(); ++header) {
      const auto name = header->find({"name", "label", "landmark", "id"});
      const auto column = header->find({"column", "col", "u", "x"}), line = header->find({"row", "v", "y"});
      if (!name || !column || !line) continue;
      std::vector<std::pair<std::string, Pixel>> marks;
      for (auto row = header + 1; row != table.rows().end(); ++row) {
        if (row->cells == header->cells) continue;
        row->require_fits(*header);
        if (row->cell(*name).empty()) io::refuse("line ", row->line, " has no name");
        marks.emplace_back(row->cell(*name),
                           Pixel{table.number(*row, *column, "column"), table.number(*row, *line, "row")});
      }
      if (marks.empty()) io::refuse("it holds no landmark");
      return marks;
    }
    io::refuse("it has no header that names its columns; start it with name,column,row");
  });
}

void write_landmarks(const std::filesystem::path& path, std::span<const Landmark> landmarks) {
  if (io::has_ending(path, ".fcsv") || io::has_ending(path, ".json")) {
    throw_unwritable(path, "landmarks are written as plain CSV; use .csv");
  }
  std::string text = "name,x,y,z\n";
  for (const auto& [name, p] : landmarks) {
    if (!p.eigen().allFinite()) throw InvalidArgument(message("the landmark '", name, "' is not finite"));
    text += message(io::csv_cell(name), ',', io::format_number(p.x), ',', io::format_number(p.y), ',',
                    io::format_number(p.z), '\n');
  }
  write_atomically(path, text);
}

}  // namespace drrkit
