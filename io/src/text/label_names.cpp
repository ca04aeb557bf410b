#include "io/src/text/label_names.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <pugixml.hpp>

#include "io/common/encoding.hpp"
#include "io/common/input.hpp"
#include "io/common/numbers.hpp"
#include "io/common/table.hpp"
#include "io/src/text/json.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace drrkit::io {
namespace {

int checked_id(double id, const std::string& where) {
  if (id != std::round(id) || id < 0 || id >= kLabelIdLimit)
    refuse(where, ": the id ", id, " is not a whole number from 0 up");
  return static_cast<int>(id);
}

void add_name(LabelNames& names, double id, std::string_view name, const std::string& where) {
  if (checked_id(id, where) == 0) return;
  if (name.empty()) refuse(where, " has no name");
  const auto [entry, added] = names.by_id.emplace(static_cast<int>(id), name);
  if (!added && entry->second != name)
    refuse(where, ": the id ", id, " is already '", printable(entry->second), "'");
}

/// {"1": "liver"} or {"liver": 1}, alone or under "labels" as in nnU-Net's dataset.json.
LabelNames names_from_json(const Json& root) {
  const Json& table = root.contains("labels") ? root["labels"] : root;
  if (!table.is_object()) refuse("its labels must be a JSON object of ids and names");
  LabelNames names;
  std::map<std::string, std::vector<int>> lists;
  for (auto entry = table.begin(); entry != table.end(); ++entry) {
    const std::string where = message("the key '", printable(entry.key()), "'");
    const std::string value = entry->is_string() ? entry->get<std::string>() : entry->dump();
    const std::optional<double> key_as_id = parse_number(entry.key());
    const std::optional<double> value_as_id = parse_number(value);
    if (key_as_id && entry->is_string()) {
      add_name(names, *key_as_id, value, where);
    } else if (value_as_id) {
      add_name(names, *value_as_id, entry.key(), where);
    } else if (entry->is_array() && !entry->empty() && !key_as_id) {
      for (const double id : numbers_at(table, entry.key()))
        lists[entry.key()].push_back(checked_id(id, where));
    } else {
      refuse(where, " must pair one id with one name");
    }
  }
  for (const auto& [name, ids] : lists) {
    if (ids.size() == 1 && !names.by_id.contains(ids[0])) {
      add_name(names, ids[0], name, message("the key '", printable(name), "'"));
    } else {
      names.regions[name] = ids;
    }
  }
  return names;
}

std::string joined_words(std::span<const std::string> words) {
  std::string text;
  for (const std::string& word : words) text += text.empty() ? word : ' ' + word;
  return text;
}

/// The column of ids. A table may also count its rows, under a heading that other tables use for the id.
std::optional<std::size_t> find_id_column(const Row& header, std::span<const Row> rows, std::size_t name,
                                          Notes& notes) {
  const auto id = header.find({"id", "labelid", "labelvalue", "value", "index", "idx", "number", "label"});
  if (!id || id == name) return std::nullopt;
  const auto other = header.find({"label", "labelid", "labelvalue", "value"});
  const auto has_number = [&](const Row& row) {
    return Table::is_number(row.cell(*other)) || row.cells == header.cells;
  };
  if (!other || other == id || other == name || !std::ranges::all_of(rows, has_number)) return id;
  const auto agrees = [&](const Row& row) {
    return parse_number(row.cell(*id)) == parse_number(row.cell(*other));
  };
  if (std::ranges::all_of(rows, agrees)) return id;
  const std::size_t chosen = header.find({"index", "idx", "number"}) == id ? *other : *id;
  warn(notes, "the table of names has two columns that could be the ids, '", printable(header.cell(*id)),
       "' and '", printable(header.cell(*other)), "'; '", printable(header.cell(chosen)),
       "' was used, so remove the wrong one");
  return chosen;
}

std::optional<LabelNames> names_under_header(const Table& table) {
  const std::vector<Row>& rows = table.rows();
  for (auto header = rows.begin(); header != rows.end(); ++header) {
    // "label" may head either column.
    const auto name =
        header->find({"name", "structure", "structurename", "labelname", "organ", "class", "label"});
    const std::span body(header + 1, rows.end());
    LabelNames names;
    const auto id = name ? find_id_column(*header, body, *name, names.notes) : std::nullopt;
    if (!id) continue;
    const bool name_runs_on = table.delimiter() == ' ' && *name + 1 == header->cells.size();
    for (const Row& row : body) {
      if (row.cells == header->cells) continue;
      if (!name_runs_on) row.require_fits(*header, "put quotes round a name that has a separator");
      const auto words = std::span(row.cells).subspan(std::min(*name, row.cells.size()));
      add_name(names, table.number(row, *id, "id"),
               name_runs_on ? joined_words(words) : std::string(row.cell(*name)), message("line ", row.line));
    }
    return names;
  }
  return std::nullopt;
}

/// The id is the first number, and the name the first words. Where only blanks separate them, numbers may be
/// part of a name, as in "Rib 1", unless there are enough of them on every row to be a colour.
LabelNames names_without_header(const Table& table) {
  const auto is_word = [](const std::string& cell) { return !Table::is_number(cell); };
  std::ptrdiff_t colour = 4;
  for (const Row& row : table.rows()) {
    const auto trailing = std::find_if(row.cells.rbegin(), row.cells.rend(), is_word) - row.cells.rbegin();
    if (!std::ranges::all_of(row.cells, is_word)) colour = std::min(colour, trailing);
  }
  if (colour < 3) colour = 0;
  LabelNames names;
  for (const Row& row : table.rows()) {
    auto id = std::ranges::find_if(row.cells, Table::is_number);
    // An unknown header of two columns passes.
    if (id == row.cells.end() && names.by_id.empty() && row.cells.size() <= 2) continue;
    if (id == row.cells.end()) refuse("line ", row.line, " has no id; head the columns 'id' and 'name'");
    const auto start = std::ranges::find_if(row.cells, is_word);
    auto end = std::find_if(start, row.cells.end(), Table::is_number);
    if (table.delimiter() == ' ' && id < start) {
      end = std::max(end, row.cells.end() - colour);
    } else if (table.delimiter() == ' ' && colour == 0 && !is_word(row.cells.back())) {
      id = end = row.cells.end() - 1;
    }
    add_name(names, table.number(row, id - row.cells.begin(), "id"), joined_words({start, end}),
             message("line ", row.line));
  }
  return names;
}

LabelNames names_from_table(const Table& table) {
  std::optional<LabelNames> names = names_under_header(table);
  return names ? std::move(*names) : names_without_header(table);
}

}  // namespace

LabelNames read_label_names(const fs::path& path) {
  return reading(path, [&] {
    const std::string text = read_text(path);
    LabelNames names =
        is_json_object(text) ? names_from_json(parse_json(text)) : names_from_table(Table(text));
    if (names.by_id.empty() && names.regions.empty())
      refuse("it names no label; give it the columns 'id' and 'name'");
    return names;
  });
}

LabelNames parse_caret_names(std::string_view extensions) {
  constexpr std::string_view kEnd = "</LabelTable>";
  const std::size_t start = extensions.find("<LabelTable"), end = extensions.find(kEnd, start);
  if (end == std::string_view::npos) return {};
  LabelNames names;
  pugi::xml_document document;
  if (!document.load_buffer(&extensions[start], end + kEnd.size() - start)) {
    warn(names.notes, "the table of names in its header is damaged, and was left out");
    return names;
  }
  for (const pugi::xml_node& label : document.first_child().children("Label")) {
    const int id = label.attribute("Key").as_int();
    if (id > 0 && id < kLabelIdLimit) names.by_id.emplace(id, printable(trim(label.text().get()), 200));
  }
  return names;
}

}  // namespace drrkit::io
