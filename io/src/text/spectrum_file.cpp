#include "drrkit/io/spectrum_file.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include "io/common/encoding.hpp"
#include "io/common/refusal.hpp"
#include "io/common/table.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace drrkit {
namespace io {
namespace {

/// The keV in the unit of energy that a heading names, if it names one. "events" and "level" do not.
std::optional<double> kev_in(std::string_view heading) {
  const std::string text = ' ' + lower(heading) + ' ';
  const auto is_letter = [&](std::size_t at) { return text[at] >= 'a' && text[at] <= 'z'; };
  for (std::size_t at = 0; (at = text.find("ev", at + 1)) != std::string::npos;) {
    if (text[at - 1] == 'k') return 1;
    if (is_letter(at + 2)) continue;
    if (text[at - 1] == 'm') return 1e3;
    if (!is_letter(at - 1) || heading[at] == 'V') return 1e-3;
  }
  return std::nullopt;
}

bool mentions(std::string_view heading, std::initializer_list<std::string_view> words) {
  const std::string text = lower(heading);
  return std::ranges::any_of(words,
                             [&](std::string_view word) { return text.find(word) != std::string::npos; });
}

bool names_photons(std::string_view heading) {
  return mentions(heading, {"fluence", "count", "weight", "intens", "flux", "photons", "events"});
}

bool names_energy(std::string_view heading) {
  if (names_photons(heading) || mentions(heading, {"per ", "per(", "1/", "^-1", "n/", "number", "relative"}))
    return false;
  return mentions(heading, {"energ"}) || kev_in(heading) || lower(trim(heading)) == "e";
}

/// A line of headings. Where only blanks separate them, a unit in brackets belongs to the words before it.
Row split_headings(std::string_view line) {
  if (line.find_first_of(",;\t") != std::string::npos) return header_in(line);
  Row header{0, {""}};
  int depth = 0;
  for (std::size_t at = 0; at < line.size(); ++at) {
    depth += int{line[at] == '(' || line[at] == '['} - int{line[at] == ')' || line[at] == ']'};
    const bool starts_word = at > 0 && line[at - 1] == ' ' && line[at] != ' ' && line[at] != '/';
    if (starts_word && depth == 0 && line[at] != ')' && line[at] != ']') header.cells.emplace_back();
    header.cells.back() += line[at];
  }
  return header;
}

/// The last comment that has a heading for each column, just one of them an energy. One with a number in it
/// is a title.
std::optional<Row> header_in_comments(const Table& table, std::size_t columns) {
  std::optional<Row> found;
  for (const std::string& comment : table.comments()) {
    const Row header = split_headings(comment);
    bool has_number = false;
    for (std::size_t at = 0; at < comment.size(); ++at) {
      has_number |= comment[at] >= '0' && comment[at] <= '9' && comment[at + 1] != '/' &&
                    (at == 0 || std::string_view(" ,;:=\t").find(comment[at - 1]) != std::string::npos);
    }
    if (!has_number && header.cells.size() == columns &&
        std::ranges::count_if(header.cells, names_energy) == 1)
      found = header;
  }
  return found;
}

struct SpectrumColumns {
  std::size_t energy = 0, photons = 1;
  double kev_per_unit = 1;
  bool is_density = false;
  /// SpekPy adds the part of the photons that is characteristic, which the second column includes.
  bool has_characteristic_part = false;

  SpectrumColumns() = default;
  explicit SpectrumColumns(const Row& header) {
    const std::string_view first = header.cell(0), second = header.cell(1);
    if ((names_photons(first) && !names_photons(second)) || (names_energy(second) && !names_energy(first)))
      std::swap(energy, photons);
    if (mentions(header.cell(photons), {"energy fluence"}))
      refuse("its heading says energy fluence, and it needs numbers of photons; divide each by its energy");
    kev_per_unit = kev_in(header.cell(energy)).value_or(1);
    is_density = kev_in(header.cell(photons)).has_value();
    has_characteristic_part = mentions(header.cell(2), {"char"});
  }
};

SpectrumColumns find_spectrum_columns(const Table& table, const Row* header, const Row& first) {
  const std::optional<Row> commented = header_in_comments(table, first.cells.size());
  SpectrumColumns columns = commented ? SpectrumColumns(*commented) : SpectrumColumns();
  if (header != nullptr) {
    std::string line;
    for (const std::string& cell : header->cells) line += cell + ' ';
    const Row regrouped = split_headings(trim(line));
    const bool regroup = table.delimiter() == ' ' && header->cells.size() > first.cells.size() &&
                         regrouped.cells.size() == first.cells.size();
    columns = SpectrumColumns(regroup ? regrouped : *header);
  }
  columns.has_characteristic_part |= std::ranges::any_of(
      table.comments(), [](const std::string& comment) { return mentions(comment, {"spekpy"}); });
  return columns;
}

SpectrumTable parse_spectrum(const Table& table) {
  const std::vector<Row>& rows = table.rows();
  // A lone number is a title or a count, unless it stands under a header: there it lacks its other cell.
  const auto first = std::ranges::find_if(rows, [&](const Row& row) {
    return (row.cells.size() > 1 || (&row != rows.data() && (&row - 1)->cells.size() > 1)) &&
           std::ranges::any_of(row.cells, Table::is_number);
  });
  if (first == rows.end()) refuse("it has no row of an energy in keV and a number of photons");
  const bool has_header = first != rows.begin() && (first - 1)->cells.size() > 1;
  const SpectrumColumns columns = find_spectrum_columns(table, has_header ? &*(first - 1) : nullptr, *first);
  const std::ptrdiff_t used = columns.has_characteristic_part ? 3 : 2;

  std::map<double, double> bins;
  for (auto row = first; row != rows.end(); ++row) {
    if (has_header && row->cells == (first - 1)->cells) continue;
    if (std::ssize(row->cells) > used &&
        std::any_of(row->cells.begin() + used, row->cells.end(), Table::is_number))
      refuse("line ", row->line, " has ", row->cells.size(),
             " cells; a spectrum has two columns, keV and photons");
    const double energy = columns.kev_per_unit * table.number(*row, columns.energy, "energy");
    const double photons = table.number(*row, columns.photons, "number of photons");
    if (photons < 0) refuse("line ", row->line, ": the number of photons is negative");
    if (photons > 0 && (energy < kLowestEnergy || energy > kHighestEnergy)) {
      refuse("line ", row->line, ": ", energy, " keV is not from ", kLowestEnergy, " to ", kHighestEnergy,
             "; if the unit is eV or MeV, say so in the heading");
    }
    if (!bins.emplace(energy, photons).second) refuse("line ", row->line, ": ", energy, " keV stands twice");
  }
  SpectrumTable spectrum;
  for (auto bin = bins.begin(); bin != bins.end(); ++bin) {
    if (bin->second == 0) continue;
    const auto before = bin == bins.begin() ? bin : std::prev(bin),
               after = std::next(bin) == bins.end() ? bin : std::next(bin);
    const auto steps = static_cast<double>(std::distance(before, after));
    spectrum.energies.push_back(bin->first);
    spectrum.photons.push_back(
        bin->second * (columns.is_density && steps > 0 ? (after->first - before->first) / steps : 1));
  }
  if (spectrum.energies.empty()) refuse("it has no photons");
  return spectrum;
}

}  // namespace
}  // namespace io

SpectrumTable read_spectrum(const std::filesystem::path& path) {
  return io::reading(path, [&] { return io::parse_spectrum(io::Table(io::read_text(path))); });
}

}  // namespace drrkit
