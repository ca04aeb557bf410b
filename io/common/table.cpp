#include "io/common/table.hpp"

#include <algorithm>

#include "io/common/numbers.hpp"
#include "io/common/refusal.hpp"
#include "support/text.hpp"

namespace drrkit::io {
namespace {

constexpr std::size_t kNotFound = std::string_view::npos;

struct ParsedRows {
  std::vector<Row> rows, hash_rows;
  std::vector<std::string> comments;
  int open_quote_line = 0;
};

/// Whether `text` starts as a formula does, after any apostrophes.
bool needs_apostrophe(std::string_view text) {
  const std::size_t first = text.find_first_not_of('\'');
  return first != kNotFound && text.find_first_of("=+-@\t\r", first) == first;
}

/// Takes one cell from the front of `text`, and leaves the delimiter or line end that follows it.
std::string take_cell(std::string_view& text, char delimiter, int& line, ParsedRows& parsed) {
  const std::string ends = delimiter == ' ' ? " \t\n" : std::string{delimiter, '\n'};
  text.remove_prefix(std::min(text.find_first_not_of(delimiter == '\t' ? " " : " \t"), text.size()));
  std::string cell;
  if (text.starts_with('"')) {
    do {  // a doubled quote stands for one
      const std::size_t close = text.find('"', 1);
      if (close == kNotFound) parsed.open_quote_line = line;
      cell.append(text.substr(1, close - 1));
      text.remove_prefix(close == kNotFound ? text.size() : close + 1);
      if (text.starts_with('"')) cell += '"';
    } while (text.starts_with('"'));
    line += static_cast<int>(std::ranges::count(cell, '\n'));
  }
  const std::size_t end = std::min(text.find_first_of(ends), text.size());
  cell.append(text.substr(0, end));
  text.remove_prefix(end);
  cell = std::string(trim(cell));
  return cell.starts_with('\'') && needs_apostrophe(cell) ? cell.substr(1) : cell;
}

/// Takes one row from the front of `text`, with its line end.
Row take_row(std::string_view& text, char delimiter, int& line, ParsedRows& parsed) {
  Row row{line, {}};
  for (bool more = true; more;) {
    row.cells.push_back(take_cell(text, delimiter, line, parsed));
    more = !text.empty() && text[0] != '\n';
    if (!text.empty()) text.remove_prefix(1);
  }
  while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
  return row;
}

/// A name such as #1, or a spreadsheet's #DIV/0!, must not make its row vanish.
bool is_comment(std::string_view line) {
  constexpr std::string_view kErrors[] = {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"};
  return line.starts_with('#') && line.find_first_of("0123456789") != 1 &&
         std::ranges::none_of(kErrors, [&](std::string_view error) { return line.starts_with(error); });
}

ParsedRows split_rows(std::string_view text, char delimiter) {
  ParsedRows parsed;
  for (int line = 1; !text.empty(); ++line) {
    const std::string_view whole = text.substr(0, text.find('\n'));
    if (is_comment(trim(whole))) {
      parsed.comments.emplace_back(trim(trim(whole).substr(1)));
      if (std::string_view rest = trim(whole); rest.find_first_of(" \t#", 1) != 1) {
        ParsedRows ignored;  // a comment may leave a quote open
        parsed.hash_rows.push_back(take_row(rest, delimiter, line, ignored));
      }
      text.remove_prefix(std::min(whole.size() + 1, text.size()));
      continue;
    }
    Row row = take_row(text, delimiter, line, parsed);
    if (!row.cells.empty()) parsed.rows.push_back(std::move(row));
  }
  return parsed;
}

/// The delimiter under which the most cells are numbers. Names hold blanks too, so those must win clearly.
char find_delimiter(std::string_view text) {
  if (lower(text.substr(0, 4)) == "sep=" && text.size() > 5 && text[5] == '\n') return text[4];
  constexpr double kBlankMargin = 1.4;
  constexpr std::size_t kSampleBytes = 1 << 16;
  char best = ',';
  double best_score = 0;
  for (const char delimiter : {'\t', ';', ',', '|', ' '}) {
    double score = 0;
    for (const Row& row : split_rows(text.substr(0, kSampleBytes), delimiter).rows) {
      if (row.cells.size() > 1)
        score += static_cast<double>(std::ranges::count_if(row.cells, Table::is_number));
    }
    if (score > (delimiter == ' ' ? kBlankMargin : 1) * best_score) {
      best = delimiter;
      best_score = score;
    }
  }
  return best;
}

/// Whether `digits` is grouped in threes by `mark`, as 12,345 is.
bool is_grouped(std::string_view digits, char mark) {
  if (digits.starts_with('-') || digits.starts_with('+')) digits.remove_prefix(1);
  if (digits.size() < 5 || digits.size() % 4 == 0 || digits[0] == '0') return false;
  for (std::size_t i = 0; i < digits.size(); ++i) {
    const bool at_mark = (digits.size() - i) % 4 == 0;
    if (at_mark ? digits[i] != mark : digits[i] < '0' || digits[i] > '9') return false;
  }
  return true;
}

/// The cell's value if `decimal` is its decimal mark.
std::optional<double> number_with(std::string_view cell, char decimal) {
  std::string plain(cell);
  const char other = decimal == '.' ? ',' : '.';
  for (const char mark : {other, ' ', '\''}) {
    if (is_grouped(cell.substr(0, cell.find(decimal)), mark) &&
        cell.find(mark, cell.find(decimal)) == kNotFound) {
      std::erase(plain, mark);
    }
  }
  if (plain.find(other) != kNotFound) return std::nullopt;
  std::ranges::replace(plain, ',', '.');
  return parse_number(plain);
}

}  // namespace

std::vector<std::string> heading_words(std::string_view heading) {
  std::vector<std::string> words;
  char before = ' ';
  for (const char c : heading) {
    const auto separates = [](char s) { return std::string_view(" \t\n_-./()[]:,*").find(s) != kNotFound; };
    if (!separates(c)) {
      if (separates(before) || (c >= 'A' && c <= 'Z' && before >= 'a' && before <= 'z')) words.emplace_back();
      words.back() += lower({&c, 1});
    } else if (!words.empty() && words.back() == "in" && (c == ')' || c == ']' || c == ',')) {
      words.back() = "inch";
    }
    before = c;
  }
  if (!words.empty() && words.back() == "in") words.back() = "inch";
  return words;
}

std::optional<std::size_t> Row::find(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) {
    for (std::size_t column = 0; column < cells.size(); ++column) {
      std::string joined;
      for (const std::string& word : heading_words(cells[column])) joined += word;
      if (joined == name) return column;
    }
  }
  return std::nullopt;
}

void Row::require_fits(const Row& header, std::string_view remedy) const {
  if (cells.size() > header.cells.size())
    refuse("line ", line, " has ", cells.size(), " cells for ", header.cells.size(), " columns; ", remedy);
}

Row header_in(std::string_view comment) {
  const char* marks = comment.find_first_of(",;\t") == kNotFound ? " " : ",;\t";
  Row header;
  for (std::size_t at = 0, end = 0; at < comment.size(); at = end + 1) {
    end = std::min(comment.find_first_of(marks, at), comment.size());
    header.cells.emplace_back(comment.substr(at, end - at));
  }
  return header;
}

Table::Table(std::string_view text) : delimiter_(find_delimiter(text)) {
  ParsedRows parsed = split_rows(text, delimiter_);
  if (parsed.open_quote_line != 0)
    refuse("line ", parsed.open_quote_line, " opens a quote that is never closed");
  rows_ = std::move(parsed.rows);
  hash_rows_ = std::move(parsed.hash_rows);
  comments_ = std::move(parsed.comments);
  for (const Row& row : rows_) {
    for (const std::string& cell : row.cells) {
      const bool point = number_with(cell, '.').has_value();
      const bool comma = number_with(cell, ',').has_value();
      has_decimal_point_ |= point && !comma;
      has_decimal_comma_ |= comma && !point;
    }
  }
}

bool Table::is_number(std::string_view cell) {
  return number_with(cell, '.') || number_with(cell, ',');
}

double Table::number(const Row& row, std::size_t column, std::string_view what) const {
  const std::string_view cell = row.cell(column);
  if (cell.empty()) refuse("line ", row.line, " has no ", what);
  const std::optional<double> point = number_with(cell, '.');
  const std::optional<double> comma = number_with(cell, ',');
  if (!point && !comma)
    refuse("line ", row.line, ": ", what, " is '", printable(cell), "', which is not a number");
  if (!point || !comma || *point == *comma) return point ? *point : *comma;
  // 1,234 or 1.234: its mark is decimal unless the table shows signs of the other one.
  if (cell.find('.') != kNotFound && !has_decimal_comma_) return *point;
  if (cell.find(',') != kNotFound && !has_decimal_point_ && (has_decimal_comma_ || delimiter_ == ';'))
    return *comma;
  refuse("line ", row.line, ": ", what, " is '", cell, "', which could be ", *point, " or ", *comma,
         "; use one decimal mark throughout, and no thousands separator");
}

std::string csv_cell(std::string_view text) {
  std::string cell = (needs_apostrophe(text) ? "'" : "") + std::string(text);
  if (cell.find_first_of(",;|\"#\t\n\r ") == kNotFound) return cell;
  std::string quoted = "\"";
  for (const char c : cell) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

}  // namespace drrkit::io
