// Landmarks in rows and columns: Slicer's .fcsv, and tables as people write them.
#include "io/src/text/landmark_table.hpp"

#include <algorithm>
#include <array>

#include "io/common/numbers.hpp"
#include "io/common/refusal.hpp"
#include "io/src/notes.hpp"
#include "support/text.hpp"

namespace drrkit::io {
namespace {

/// What a heading, a row or the text above a table says of the coordinates.
struct Convention {
  std::optional<bool> ras;
  std::optional<double> mm;  ///< in one unit
};

struct LandmarkColumns {
  std::array<std::size_t, 3> axes = {1, 2, 3};
  std::array<Convention, 3> headings;
  std::optional<std::size_t> name, defined, space, unit;
};

/// The columns, if `row` is a header: one with x, y, z, or l, p, s, or r, a, s, each with any unit.
std::optional<LandmarkColumns> landmark_header(const Row& row) {
  LandmarkColumns columns;
  std::array<int, 3> found = {0, 0, 0};
  for (std::size_t column = 0; column < row.cells.size(); ++column) {
    std::vector<std::string> words = heading_words(row.cells[column]);
    Convention heading;
    std::erase_if(words, [&](const std::string& word) {
      if (word == "ras" || word == "lps") heading.ras = word == "ras";
      if (millimetres_in(word)) heading.mm = millimetres_in(word);
      return millimetres_in(word) || word == "ras" || word == "lps" || word == "in" || word == "world" ||
             word.starts_with("pos") || word.starts_with("coord");
    });
    constexpr std::string_view kLetters = "xyzlpsra";
    const std::size_t letter =
        words.size() == 1 && words[0].size() == 1 ? kLetters.find(words[0]) : kLetters.size();
    if (letter >= kLetters.size()) continue;
    if (letter >= 3) heading.ras = letter >= 6;
    const std::size_t axis = letter % 3;
    ++found[axis];
    columns.axes[axis] = column;
    columns.headings[axis] = heading;
  }
  if (std::ranges::min(found) == 0) return std::nullopt;
  if (std::ranges::max(found) > 1)
    refuse("line ", row.line, " names a coordinate twice; keep one set of three");
  columns.name = row.find({"name", "label", "landmark", "landmarkname", "point", "fiducial", "marker", "id"});
  columns.defined = row.find({"defined"});
  columns.space =
      row.find({"space", "coordinatesystem", "coordinatespace", "coordsystem", "coordsys", "system",
                "coordinates", "convention", "coordinateframe", "frame", "orientation"});
  columns.unit = row.find({"unit", "units", "coordinateunits", "lengthunit"});
  const std::size_t first = std::ranges::min(columns.axes);
  if (!columns.name && first > 0 && first - 1 != columns.space && first - 1 != columns.unit)
    columns.name = first - 1;
  return columns;
}

/// Finds "RAS", "units: cm" and their like in comments and titles.
Convention convention_in_prose(const std::vector<std::string>& lines, Notes& notes) {
  Convention stated;
  bool says_ras = false, says_lps = false;
  for (std::string line : lines) {
    std::ranges::replace_if(
        line, [](char c) { return c == '=' || c == ';' || c == '"' || c == '+'; }, ' ');
    std::string before, joined;
    for (const std::string& word : heading_words(line)) {
      says_ras |= word == "ras";
      says_lps |= word == "lps";
      const bool announces =
          before.starts_with("unit") || before == "in" || before == "ras" || before == "lps";
      const bool is_other_word =
          word.starts_with("micro") && !word.starts_with("micron") && !word.starts_with("micromet");
      if (announces && !is_other_word && millimetres_in(word)) stated.mm = millimetres_in(word);
      joined += before = word;
    }
    says_ras |= joined.find("rightanteriorsuperior") != std::string::npos;
  }
  if (says_ras && says_lps) {
    warn(notes,
         "the text above its table names both RAS and LPS, so neither was used; to be sure, head the "
         "columns l,p,s or r,a,s");
  } else if (says_ras || says_lps) {
    stated.ras = says_ras;
  }
  return stated;
}

/// A blank cell keeps what the rows above have said.
void read_row_convention(const Row& row, const LandmarkColumns& columns, Convention& convention) {
  if (const std::string unit = lower(columns.unit ? row.cell(*columns.unit) : ""); !unit.empty()) {
    convention.mm = millimetres_in(unit == "in" ? "inch" : unit);
    if (!convention.mm)
      refuse("line ", row.line, ": its unit is '", printable(unit), "'; it must be um, mm, cm, m or inch");
  }
  std::string space;
  for (const std::string& word : heading_words(columns.space ? row.cell(*columns.space) : ""))
    space += word.ends_with("erior") || word == "left" || word == "right" ? word.substr(0, 1) : word;
  if (space.ends_with('+')) space.pop_back();
  // Such a column may also hold a number, or a word such as "patient".
  if (space == "ras" || space == "lps") {
    convention.ras = space == "ras";
  } else if ((space.size() == 3 && space.find_first_not_of("lrapsi") == std::string::npos) ||
             space == "ijk" || space.starts_with("vox") || space.starts_with("pixel") || space == "index") {
    refuse("line ", row.line, ": its space is '", printable(row.cell(*columns.space)),
           "'; it must be RAS or LPS");
  }
}

/// What takes a coordinate to LPS and mm. Its heading and its row must agree, and both outrank the file.
double factor_to_lps(int axis, const Convention& heading, const Convention& own, const Convention& file,
                     int line) {
  if ((axis < 2 && heading.ras && own.ras && heading.ras != own.ras) ||
      (heading.mm && own.mm && heading.mm != own.mm))
    refuse("line ", line, " names another space or unit than the headings do; make them agree");
  const double mm = heading.mm.value_or(own.mm.value_or(file.mm.value_or(1)));
  return axis < 2 && heading.ras.value_or(own.ras.value_or(file.ras.value_or(false))) ? -mm : mm;
}

struct TableLayout {
  Row header;
  std::size_t first_row = 0;
  Convention convention;
  bool fcsv = false;
};

TableLayout find_layout(const Table& table, bool fcsv, Notes& notes) {
  std::optional<bool> stated;
  std::optional<Row> header;
  std::vector<std::string> prose;
  for (const std::string& comment : table.comments()) {
    const std::size_t equals = comment.find_first_of("=:");
    const std::string key = lower(trim(comment.substr(0, equals)));
    const std::string value = comment.substr(equals + 1);
    fcsv |= key.starts_with("markups fiducial file");
    if (key == "coordinatesystem") stated = is_ras(value.substr(0, value.find_first_of(",;")));
    Row row = header_in(key == "columns" ? value : comment);  // Slicer writes it after "columns ="
    row.line = 1;
    if ((key == "columns" || row.cells.size() <= 4) && landmark_header(row)) {
      header = row;
    } else if (std::ranges::count_if(row.cells, Table::is_number) < 3) {
      prose.push_back(comment);  // with three numbers, it would be a row that is commented out
    }
  }
  const std::vector<Row>& rows = table.rows();
  auto first = std::ranges::find_if(rows, [](const Row& row) { return landmark_header(row).has_value(); });
  if (first != rows.end()) {
    for (const Row& title : std::span(rows.begin(), first)) {
      std::string& line = prose.emplace_back();
      for (const std::string& cell : title.cells) line += cell + ' ';
    }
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
  Convention convention = convention_in_prose(prose, notes);
  if (stated || fcsv) convention.ras = stated.value_or(convention.ras.value_or(true));  // old Slicer used RAS
  return {*header, static_cast<std::size_t>(first - rows.begin()), convention, fcsv};
}

bool is_placed(const Row& row, const LandmarkColumns& columns, bool fcsv) {
  // Slicer adds a status that its header does not name: 2 is placed, and the others are not, or were skipped.
  constexpr std::size_t kFcsvStatus = 14;
  if (fcsv && Table::is_number(row.cell(kFcsvStatus)) && parse_number(row.cell(kFcsvStatus)) != 2)
    return false;
  return !columns.defined || row.cell(*columns.defined) != "0";
}

}  // namespace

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

std::vector<Row> rows_named_with_hash(const Table& table, const Row& header,
                                      std::span<const std::size_t> columns) {
  std::vector<Row> rows;
  for (const Row& row : table.hash_rows()) {
    const auto has_number = [&](std::size_t column) { return Table::is_number(row.cell(column)); };
    if (row.line > header.line && std::ranges::all_of(columns, has_number)) rows.push_back(row);
  }
  return rows;
}

LoadedLandmarks parse_landmark_table(const Table& table, bool fcsv) {
  LoadedLandmarks loaded;
  const TableLayout layout = find_layout(table, fcsv, loaded.notes);
  const Row& header = layout.header;
  const LandmarkColumns columns = landmark_header(header).value();
  std::vector<Row> rows =
      columns.name == 0 ? rows_named_with_hash(table, header, columns.axes) : std::vector<Row>();
  if (!rows.empty()) {
    warn(loaded.notes, "line ", rows[0].line, " starts with #, and was read as the landmark '",
         printable(rows[0].cells[0]),
         "'; to leave such a row out, put a space after the #, and to keep it, put its name in quotes");
  }
  rows.insert(rows.end(), table.rows().begin() + static_cast<std::ptrdiff_t>(layout.first_row),
              table.rows().end());
  std::ranges::stable_sort(rows, {}, &Row::line);

  Convention own;
  for (const Row& row : rows) {
    if (row.cells == header.cells || !is_placed(row, columns, layout.fcsv)) continue;
    if (!layout.fcsv) row.require_fits(header);
    read_row_convention(row, columns, own);
    const auto at = [&](int axis) {
      return factor_to_lps(axis, columns.headings[axis], own, layout.convention, row.line) *
             table.number(row, columns.axes[axis], header.cells[columns.axes[axis]]);
    };
    add_landmark(loaded.landmarks, columns.name ? row.cell(*columns.name) : "", {at(0), at(1), at(2)});
    if (const std::string name = lower(loaded.landmarks.back().name); name == "total" || name == "sum") {
      refuse("line ", row.line, " looks like a spreadsheet's total; remove it, or rename the landmark");
    }
  }
  return loaded;
}

}  // namespace drrkit::io
