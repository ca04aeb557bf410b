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

struct SpectrumColumns {
  std::size_t energy = 0, photons = 1;
  double kev_per_unit = 1;
  bool is_density = false;

  SpectrumColumns() = default;
  explicit SpectrumColumns(const Row& header) {
    const auto says = [&](std::size_t column, std::initializer_list<std::string_view> words) {
      return std::ranges::any_of(words, [&](std::string_view word) {
        return lower(header.cell(column)).find(word) != std::string::npos;
      });
    };
    const auto counts = [&](std::size_t column) {
      return says(column, {"fluence", "count", "weight", "intens", "flux", "photons", "events"});
    };
    if (counts(0) && !counts(1)) std::swap(energy, photons);
    if (says(photons, {"energy fluence"}))
      refuse("line ", header.line, ": it needs numbers of photons, not energy fluence");
    kev_per_unit = kev_in(header.cell(energy)).value_or(1);
    is_density = kev_in(header.cell(photons)).has_value();
  }
};

SpectrumTable parse_spectrum(const Table& table) {
  const std::vector<Row>& rows = table.rows();
  // A lone number is a title or a count, unless it stands under a header: there it lacks its other cell.
  const auto first = std::ranges::find_if(rows, [&](const Row& row) {
    return (row.cells.size() > 1 || (&row != rows.data() && (&row - 1)->cells.size() > 1)) &&
           std::ranges::any_of(row.cells, Table::is_number);
  });
  if (first == rows.end()) refuse("it has no row of an energy in keV and a number of photons");
  const bool has_header = first != rows.begin() && (first - 1)->cells.size() > 1;
  const SpectrumColumns columns = has_header ? SpectrumColumns(*(first - 1)) : SpectrumColumns();

  std::map<double, double> bins;
  for (auto row = first; row != rows.end(); ++row) {
    if (has_header && row->cells == (first - 1)->cells) continue;
    if (row->cells.size() > 2 && std::any_of(row->cells.begin() + 2, row->cells.end(), Table::is_number))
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
