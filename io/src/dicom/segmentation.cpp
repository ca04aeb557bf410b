// A DICOM SEG (PS3.3 A.51): frames in any order, each of one segment or a label map. Empty ones may be left
// out.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <map>

#include "geometry/common/label_scanner.hpp"
#include "geometry/common/runs.hpp"
#include "io/src/arrays/samples.hpp"
#include "io/src/dicom/labels.hpp"
#include "io/src/dicom/slabs.hpp"
#include "io/src/dicom/slice.hpp"

namespace drrkit::io {
namespace {

/// The voxels of a grid that one frame covers.
struct FrameBox {
  int i = 0, j = 0;      ///< of its first pixel
  int from = 0, to = 0;  ///< its planes
};

struct SegmentGrid {
  Grid grid;
  std::vector<FrameBox> boxes;
};

/// Evenly spaced heights, from `first`.
struct PlaneLattice {
  double first = 0, step = 0;
};

/// The distance between the slices that were segmented, as far as the tags and the CT tell.
double nominal_step(const DicomFile& file, const Slice& first, const std::optional<GridPlanes>& ct,
                    const std::vector<double>& heights) {
  double step = std::abs(file.number(tag::kSliceSpacing, 0).value_or(0));
  if (step == 0) step = std::max(first.thickness, ct ? ct->step : 0);
  const std::vector<double> planes = Slabs(heights, first.step_i.norm()).heights();
  for (std::size_t p = 1; p < planes.size(); ++p) {
    const double gap = planes[p] - planes[p - 1];
    if (step <= 0 || gap < 0.8 * step) step = gap;
  }
  if (!(step >= 1e-6 && step <= kFarthestPosition))
    refuse("it has no usable ", tag::kSliceSpacing, " or ", tag::kSliceThickness,
           "; give the CT with --volume");
  return step;
}

/// Frames that lie whole steps apart keep their own planes. Others are shared among the CT's, as slabs.
std::pair<Slabs, PlaneLattice> choose_planes(const DicomFile& file, const Slice& first,
                                             const std::vector<double>& heights,
                                             const std::optional<Grid>& volume, Notes& notes) {
  const Vector3D normal = first.normal();
  std::optional<GridPlanes> ct;
  if (volume) ct = GridPlanes::facing(*volume, normal);
  if (ct && ct->normal.cross(normal).norm() > 1e-3) ct.reset();
  const double step = nominal_step(file, first, ct, heights);
  Slabs slabs(heights, step);
  const double lowest = slabs.heights()[0];
  const bool is_even = std::ranges::all_of(slabs.heights(), [&](double height) {
    return std::abs(std::remainder(height - lowest, step)) < 0.1 * step;
  });
  if (is_even) {
    if (slabs.wide_step() > 0 && !file.number(tag::kSliceSpacing, 0)) {
      warn(notes, "it has no ", tag::kSliceSpacing, ", and some frames are ", slabs.wide_step(),
           " mm apart; each was taken to be ", step, " mm thick");
    }
    return {slabs, {lowest, step}};
  }
  slabs.widen();
  inform(notes, "its frames lie unevenly; each voxel took the nearest one's labels");
  return {slabs, ct ? PlaneLattice{(volume->to_world({}) - Point3D{}).dot(normal), ct->step}
                    : PlaneLattice{lowest, step}};
}

SegmentGrid place_frames(const DicomFile& file, const std::vector<Frame>& frames,
                         const std::optional<Grid>& volume, Notes& notes) {
  const Slice first = place_frame(file, 0);
  const Vector3D normal = first.normal();
  std::vector<Point3D> positions;
  std::vector<double> heights;
  for (std::size_t f = 0; f < frames.size(); ++f) {
    const Slice slice = place_frame(file, f);
    if (!first.stacks_with(slice))
      refuse("its frames 0 and ", f,
             " differ in spacing or orientation; export each orientation as a SEG of its own");
    positions.push_back(slice.position);
    heights.push_back(slice.height(normal));
  }
  const std::pair<Slabs, PlaneLattice> chosen = choose_planes(file, first, heights, volume, notes);
  const Slabs& slabs = chosen.first;
  const PlaneLattice& lattice = chosen.second;

  // Frames may be tiles, whole pixels apart, or follow a gantry's tilt.
  Eigen::Matrix4d affine = Eigen::Matrix4d::Identity();
  const auto frame_index = [&](const Vector3D& up) {
    const Point3D origin = first.position + (lattice.first - heights[0]) * up;
    affine.topRows<3>() << first.step_i.eigen(), first.step_j.eigen(), lattice.step * up.eigen(),
        origin.eigen();
    const Grid axes({1, 1, 1}, affine);
    Eigen::Array2Xd index(2, positions.size());
    for (std::size_t f = 0; f < positions.size(); ++f)
      index.col(static_cast<Eigen::Index>(f)) = axes.to_index(positions[f]).eigen().head<2>();
    return index;
  };
  Eigen::Array2Xd index = frame_index(normal);
  if ((index - index.round()).abs().maxCoeff() > 0.1 && slabs.heights().size() > 1) {
    const auto [low, high] = std::ranges::minmax_element(heights);
    index =
        frame_index((positions[high - heights.begin()] - positions[low - heights.begin()]) / (*high - *low));
  }
  index = index.round();

  const auto planes_of = [&](double height) {
    const auto [from, to] = slabs.extent(slabs.find(height));
    return Eigen::Array2d((Eigen::Array2d(from, to) - lattice.first) / lattice.step - 1e-4).ceil().eval();
  };
  const Eigen::Array3d low(index.row(0).minCoeff(), index.row(1).minCoeff(),
                           planes_of(slabs.heights().front())[0]);
  const Eigen::Array3d high(index.row(0).maxCoeff() + frames[0].width,
                            index.row(1).maxCoeff() + frames[0].height, planes_of(slabs.heights().back())[1]);
  const Eigen::Array3i size = (high - low).max(1).min(1e9).cast<int>();
  if (!(size <= Grid::kMaxSide).all() || size.cast<double>().prod() > 1U << 31) {
    refuse("its frames span ", size.x(), "x", size.y(), "x", size.z(), " voxels; the limits are ",
           Grid::kMaxSide, " a side and 2^31 in all");
  }
  affine.col(3).head<3>() += affine.topLeftCorner<3, 3>() * low.matrix();
  affine.array() += 0.0;  // no negative zeros
  SegmentGrid placed{Grid({size.x(), size.y(), size.z()}, affine), {}};
  for (std::size_t f = 0; f < frames.size(); ++f) {
    const Eigen::Array2i corner = (index.col(static_cast<Eigen::Index>(f)) - low.head<2>()).cast<int>();
    const Eigen::Array2i planes = (planes_of(heights[f]) - low.z()).max(0).min(size.z()).cast<int>();
    placed.boxes.push_back({corner.x(), corner.y(), planes[0], planes[1]});
  }
  return placed;
}

/// For each frame, its structures, with runs that count the frame's own pixels.
std::vector<std::vector<Structure>> scan_frames(const DicomFile& file, const std::vector<Frame>& frames,
                                                Notes& notes) {
  const std::string type = file.tags.text(tag::kSegmentationType);
  const bool is_map = type == "LABELMAP";
  if (frames[0].samples != 1 || !(is_map || type == "BINARY" || type == "FRACTIONAL")) {
    refuse("its ", tag::kSegmentationType, " is '", printable(type),
           "'; it must be BINARY, FRACTIONAL or LABELMAP, with one sample in a pixel");
  }
  const auto full = static_cast<float>(
      type == "FRACTIONAL" ? std::max(file.tags.integer(tag::kMaximumFraction, 255), 1) : 1);
  const std::vector<DataSet>& segments = file.tags.items(tag::kSegments);
  const int only_segment = segments.size() == 1 ? segments[0].integer(tag::kSegmentNumber, 1) : 0;
  std::vector<std::vector<Structure>> found(frames.size());
  std::atomic<bool> is_soft = false;
  decode_frames(frames, [&](std::size_t f, std::span<float> values) {
    if (!is_map && frames[f].bits > 1) {
      if (std::ranges::any_of(values, [&](float value) { return value > 0 && value < full; })) is_soft = true;
      for (float& value : values) value = value >= full / 2 ? 1 : 0;
    }
    LabelScanner scanner;
    scanner.add(values);
    found[f] = scanner.finish();
    if (is_map || found[f].empty()) return;
    found[f][0].id =
        file.data_set_for(tag::kReferencedSegment, f).integer(tag::kReferencedSegment, only_segment);
    if (found[f][0].id == 0) refuse("its frame ", f, " has no ", tag::kReferencedSegment);
  });
  if (is_soft) warn(notes, "fractional values count as inside from half of ", full, " up");
  return found;
}

}  // namespace

LoadedLabels read_segmentation(const DicomFile& file, const std::optional<Grid>& volume) {
  const std::vector<Frame> frames = frames_of(file);
  if (frames.size() > 1 && file.tags.items(tag::kFrameGroups).size() != frames.size()) {
    refuse("it has ", frames.size(), " frames and ", file.tags.items(tag::kFrameGroups).size(), " items in ",
           tag::kFrameGroups, ", so their places are unknown");
  }
  if (frames[0].pixel_count() > 1U << 26)
    refuse("its frames have ", frames[0].pixel_count(), " pixels, and the limit is 2^26");
  Notes notes;
  if (!file.concatenation_part().uid.empty()) {
    warn(notes, "it is one part of a concatenation, so frames are missing; export the SEG as one file");
  }
  const SegmentGrid placed = place_frames(file, frames, volume, notes);
  const Grid& grid = placed.grid;
  std::map<int, Structure> segments;
  for (const DataSet& item : file.tags.items(tag::kSegments)) {
    segments[item.integer(tag::kSegmentNumber, 0)].name = file.name(item, tag::kSegmentLabel);
  }
  std::vector<std::vector<Structure>> found = scan_frames(file, frames, notes);
  const Grid plane = Grid::centred({frames[0].width, frames[0].height, 1}, {1, 1, 1});
  for (std::size_t f = 0; f < frames.size(); ++f) {
    const FrameBox& box = placed.boxes[f];
    for (const Structure& part : std::exchange(found[f], {})) {
      std::vector<Structure::Run>& runs = segments[part.id].runs;
      for (int k = box.from; k < box.to; ++k) {
        for_each_row(part.runs, plane, [&](int i, int j, int, int count) {
          extend_runs(runs, grid.offset(box.i + i, box.j + j, k), count);
        });
      }
    }
  }
  segments.erase(0);  // a label map's background
  if (file.tags.text(tag::kSegmentationType) == "LABELMAP")
    segments.erase(file.tags.integer(tag::kPaddingValue, 0));
  std::vector<Structure> structures;
  for (auto& [number, segment] : segments) {
    merge_runs(segment.runs);
    structures.push_back({number, std::move(segment.name), std::move(segment.runs)});
  }
  return {{grid, std::move(structures)}, std::move(notes)};
}

}  // namespace drrkit::io
