#include "io/src/text/label_names.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "io/common/encoding.hpp"
#include "io/common/input.hpp"
#include "io/common/numbers.hpp"
#include "io/common/table.hpp"
#include "io/src/text/json.hpp"

namespace drrkit::io {
namespace {

using Names = std::map<int, std::string>;

void add_name(Names& names, double id, std::string_view name, const std::string& where) {
  if (id != std::round(id) || id < 0 || id >= 1 << 24)
    refuse(where, ": the id ", id, " is not a whole number from 0 up");
  if (id == 0) return;
  if (name.empty()) refuse(where, " has no name");
  const auto [entry, added] = names.emplace(static_cast<int>(id), name);
  if (!added && entry->second != name)
    refuse(where, ": the id ", id, " is already '", printable(entry->second), "'");
}

/// {"1": "liver"} or {"liver": 1}, alone or under "labels" as in nnU-Net's dataset.json.
Names names_from_json(const Json& root) {
  const Json& table = root.contains("labels") ? root["labels"] : root;
  if (!table.is_object()) refuse("its labels must be a JSON object of ids and names");
  Names names;
  for (auto entry = table.begin(); entry != table.end(); ++entry) {
    const std::string where = message("the key '", printable(entry.key()), "'");
    const std::string value = entry->is_string() ? entry->get<std::string>() : entry->dump();
    const std::optional<double> key_as_id = parse_number(entry.key());
    const std::optional<double> value_as_id = parse_number(value);
    if (key_as_id && entry->is_string()) {
      add_name(names, *key_as_id, value, where);
    } else if (value_as_id) {
      add_name(names, *value_as_id, entry.key(), where);
    } else {
      refuse(where, " must pair one id with one name");
    }
  }
  return names;
}

Names names_from_table(const Table& table) {
  const std::vector<Row>& rows = table.rows();
  Names names;
  for (auto header = rows.begin(); header != rows.end(); ++header) {
    // "label" may head either column.
    const auto id = header->find({"id", "labelid", "labelvalue", "value", "index", "idx", "number", "label"});
    const auto name =
        header->find({"name", "structure", "structurename", "labelname", "organ", "class", "label"});
    if (!id || !name || id == name) continue;
    for (auto row = header + 1; row != rows.end(); ++row) {
      if (row->cells == header->cells) continue;
      row->require_fits(*header, "put quotes round a name that has a separator");
      add_name(names, table.number(*row, *id, "id"), row->cell(*name), message("line ", row->line));
    }
    return names;
  }
  // Without a header, or with an unknown one of two columns: the first number and the first words.
  for (const Row& row : rows) {
    const auto id = std::ranges::find_if(row.cells, Table::is_number);
    if (id == row.cells.end() && names.empty() && row.cells.size() <= 2) continue;
    if (id == row.cells.end()) refuse("line ", row.line, " has no id; head the columns 'id' and 'name'");
    std::string name;
    for (auto word = std::ranges::find_if_not(row.cells, Table::is_number);
         word != row.cells.end() && !Table::is_number(*word); ++word) {
      name += name.empty() ? *word : ' ' + *word;
    }
    add_name(names, table.number(row, id - row.cells.begin(), "id"), name, message("line ", row.line));
  }
  return names;
}

}  // namespace

std::map<int, std::string> read_label_names(const fs::path& path) {
  return reading(path, [&] {
    const std::string text = read_text(path);
    Names names = is_json_object(text) ? names_from_json(parse_json(text)) : names_from_table(Table(text));
    if (names.empty()) refuse("it names no label; give it the columns 'id' and 'name'");
    return names;
  });
}

}  // namespace drrkit::io
