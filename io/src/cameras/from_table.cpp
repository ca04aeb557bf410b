// Cameras that are rows of numbers.
#include <algorithm>
#include <cmath>

#include "io/common/table.hpp"
#include "io/src/cameras/pinhole.hpp"
#include "support/text.hpp"

namespace drrkit::io {
namespace {

/// The numbers that follow a line of words.
struct Section {
  std::string title;
  std::vector<double> numbers;
  std::vector<std::size_t> row_lengths;
};

std::vector<Section> read_sections(const Table& table) {
  std::vector<Section> sections(1);
  for (const Row& row : table.rows()) {
    // A row that is mostly numbers is data with a fault, and not a title.
    const auto first = std::ranges::find_if(row.cells, [](const std::string& cell) { return !cell.empty(); });
    if (2 * std::ranges::count_if(row.cells, Table::is_number) <= row.cells.end() - first) {
      Section& section = sections.emplace_back();
      for (const std::string& cell : row.cells) {
        for (const std::string& word : heading_words(cell))
          section.title += section.title.empty() ? word : ' ' + word;
      }
      continue;
    }
    for (std::size_t column = first - row.cells.begin(); column < row.cells.size(); ++column) {
      sections.back().numbers.push_back(table.number(row, column, message("entry ", column + 1)));
    }
    sections.back().row_lengths.push_back(row.cells.end() - first);
  }
  std::erase_if(sections, [](const Section& section) { return section.numbers.empty(); });
  return sections;
}

const Section* find_section(const std::vector<Section>& sections, std::string_view title) {
  if (std::ranges::count(sections, title, &Section::title) > 1) refuse("it has '", title, "' twice");
  const auto found = std::ranges::find(sections, title, &Section::title);
  return found == sections.end() ? nullptr : &*found;
}

const Section* find_distortion(const std::vector<Section>& sections) {
  const auto found = std::ranges::find_if(sections, [](const Section& section) {
    return section.title.find("distortion") != std::string::npos &&
           std::ranges::any_of(section.numbers, [](double coefficient) { return coefficient != 0; });
  });
  return found == sections.end() ? nullptr : &*found;
}

/// Without the brackets with which NumPy prints a matrix.
Table table_of(std::string_view text) {
  std::string plain(text);
  std::erase_if(plain, [](char c) { return c == '[' || c == ']'; });
  return Table(plain);
}

template <int Rows, int Columns>
Eigen::Matrix<double, Rows, Columns> by_rows(const double* numbers) {
  return Eigen::Map<const Eigen::Matrix<double, Columns, Rows>>(numbers).transpose();
}

/// "MayaCam 2.0", as XMALab writes it: OpenCV's convention. The size is the width and then the height, as
/// Autoscoper's code has it; its manual says the reverse.
Pinhole from_autoscoper(const std::vector<Section>& sections, const CameraOptions& options, Notes& notes) {
  if (const Section* section = find_distortion(sections); section != nullptr && !options.undistorted) {
    warn(notes, "its '", printable(section->title),
         "' was left out, because a camera has no distortion; undistort the images with 'drrkit convert xray "
         "--camera', and give --undistorted");
  }
  const auto numbers = [&](std::string_view title, std::size_t count) {
    const Section* section = find_section(sections, title);
    if (section == nullptr || section->numbers.size() != count) {
      refuse("it needs ", count, " numbers under '", title, "', as in a MayaCam 2.0 file; is it cut short?");
    }
    return section->numbers.data();
  };
  const auto side = [&](int axis) {
    const double pixels = numbers("image size", 2)[axis];
    if (pixels != std::round(pixels) || std::abs(pixels) > 1e9)
      refuse("its image size must be whole numbers");
    return static_cast<int>(pixels);
  };
  Pinhole pinhole = Pinhole::from_extrinsics(by_rows<3, 3>(numbers("camera matrix", 9)),
                                             by_rows<3, 3>(numbers("rotation", 9)),
                                             by_rows<3, 1>(numbers("translation", 3)));
  pinhole.size = {side(0), side(1)};
  return options.ras ? pinhole.swapped_ras() : pinhole;
}

/// plastimatch's geometry file starts with the image centre, a 3x4 matrix that measures from it, SAD, SID and
/// the detector's normal.
bool starts_as_plastimatch(const std::vector<Section>& sections) {
  return !sections.empty() && sections[0].numbers.size() == 19;
}

/// The file beside each of plastimatch's pictures.
Pinhole from_plastimatch_file(const std::vector<Section>& sections) {
  if (!starts_as_plastimatch(sections)) {
    refuse("it does not start with the 19 numbers of plastimatch's geometry file; is it cut short?");
  }
  const std::vector<double>& numbers = sections[0].numbers;
  Camera::ProjectionMatrix matrix = by_rows<3, 4>(&numbers[2]);
  matrix.topRows<2>() += by_rows<2, 1>(numbers.data()) * matrix.row(2).eval();
  const Eigen::Vector3d beam = matrix.row(2).head<3>();
  Pinhole pinhole = from_projection(matrix, Point3D::from(beam * (1 - matrix(2, 3)) / beam.squaredNorm()));
  pinhole.sdd = numbers[15];
  return pinhole;
}

}  // namespace

std::vector<double> distortion_in_table(std::string_view text) {
  const std::vector<Section> sections = read_sections(table_of(text));
  const Section* section = find_distortion(sections);
  return section == nullptr ? std::vector<double>() : section->numbers;
}

Pinhole pinhole_from_table(std::string_view text, const CameraOptions& options, Notes& notes) {
  using enum CameraFormat;
  const Table table = table_of(text);
  const std::string heading = table.rows().empty() ? "" : lower(table.rows().front().cell(0));
  if (options.format ? options.format == jointtrack
                     : heading.starts_with("jt") && heading.find("calib") != std::string::npos) {
    inform(notes, "read in the format jointtrack");
    ignore_ras(options, notes);
    return from_jointtrack(table, options);
  }
  const std::vector<Section> sections = read_sections(table);
  const bool titled =
      find_section(sections, "camera matrix") != nullptr || find_section(sections, "image size") != nullptr;
  const CameraFormat format = options.format.value_or(titled                            ? autoscoper
                                                      : starts_as_plastimatch(sections) ? plastimatch
                                                                                        : matrix);
  inform(notes, "read in the format ", to_string(format));
  if (format == autoscoper) return from_autoscoper(sections, options, notes);
  if (format == plastimatch) {
    ignore_ras(options, notes);
    return from_plastimatch_file(sections);
  }
  if (format != matrix) refuse("it is not a JSON object, which the format ", to_string(format), " is");

  using Shape = std::vector<std::size_t>;
  const Shape shape = sections.size() == 1 ? sections[0].row_lengths : Shape();
  if (shape == Shape(5, 3)) refuse("it looks like MayaCam 1.0; export the calibration as MayaCam 2.0");
  if (shape != Shape(3, 4) && shape != Shape(1, 12) && shape != Shape(12, 1)) {
    refuse(
        "it is not a camera: neither JSON, nor three rows of four numbers, nor a file of Autoscoper or "
        "plastimatch");
  }
  return from_plain_matrix(by_rows<3, 4>(sections[0].numbers.data()), options, notes);
}

}  // namespace drrkit::io
