// An RTSTRUCT (PS3.3 C.8.8.5 and C.8.8.6): each region of interest is closed contours, in the patient's
// frame.
#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>
#include <map>

#include "geometry/common/runs.hpp"
#include "io/src/dicom/labels.hpp"
#include "io/src/dicom/polygons.hpp"
#include "io/src/dicom/slabs.hpp"
#include "support/parallel.hpp"

namespace drrkit::io {
namespace {

// docs/reference/file-formats.md states these limits.
constexpr std::size_t kMaxPlaneContours = 10000;
constexpr std::size_t kMaxOrientations = 64;

struct Contour {
  int roi = 0;
  Eigen::Matrix3Xd points;
  Eigen::Vector3d area;  ///< twice it, along its normal
  bool is_xor = false;
};

/// Contours in parallel planes.
struct ContourStack {
  Eigen::Vector3d normal;
  std::vector<const Contour*> contours = {};
  std::vector<double> heights = {};  ///< of each
};

/// The closed contours, the largest first. Every region that is named or drawn gets an entry in `rois`.
std::vector<Contour> read_contours(const DicomFile& file, std::map<int, Structure>& rois, Notes& notes) {
  if (file.tags.find(tag::kRoiContours) == nullptr)
    refuse("it has no ", tag::kRoiContours, ": it is cut short, or holds no contours");
  for (const DataSet& item : file.tags.items(tag::kRois))
    rois[item.integer(tag::kRoiNumber, 0)].name = file.name(item, tag::kRoiName);
  std::vector<Contour> contours;
  std::vector<std::string> open;
  for (const DataSet& region : file.tags.items(tag::kRoiContours)) {
    const int roi = region.integer(tag::kReferencedRoi, 0);
    std::string& name = rois[roi].name;
    if (name.empty()) name = message("label_", roi);
    for (const DataSet& item : region.items(tag::kContours)) {
      const std::string type = item.text(tag::kContourType);
      if (type == "POINT" || type.starts_with("OPEN")) {
        if (open.empty() || open.back() != name) open.push_back(name);
        continue;
      }
      const std::vector<double> data = item.numbers(tag::kContourData);
      const Eigen::Map<const Eigen::Matrix3Xd> points(data.data(), 3, std::ssize(data) / 3);
      if (data.size() % 3 != 0 || (points.array().abs() > kFarthestPosition).any())
        refuse("the ", tag::kContourData, " of '", name, "' are not points in the patient");
      if (data.empty()) continue;
      Eigen::Vector3d area = Eigen::Vector3d::Zero();
      for (Eigen::Index p = 2; p < points.cols(); ++p)
        area += (points.col(p - 1) - points.col(0)).cross(points.col(p) - points.col(0));
      contours.push_back({roi, points, area, type == "CLOSEDPLANAR_XOR"});
    }
  }
  if (!open.empty())
    inform(notes, "points and open lines hold no voxel, and were left out of ", list_names(open));
  std::ranges::stable_sort(contours, std::greater(),
                           [](const Contour& contour) { return contour.area.norm(); });
  return contours;
}

/// Groups contours by their normal, which is one of the grid's where that fits them.
std::vector<ContourStack> stack_contours(const std::vector<Contour>& contours,
                                         const std::optional<Grid>& grid) {
  std::vector<ContourStack> stacks;
  for (const Contour& contour : contours) {
    const auto holds = [&](const Eigen::Vector3d& normal) {
      const Eigen::RowVectorXd heights = normal.transpose() * contour.points;
      return heights.maxCoeff() - heights.minCoeff() <= 2 * kPositionRounding;
    };
    // A contour that is not quite planar joins the stack that it is parallel to.
    const Eigen::Vector3d own =
        contour.area.norm() > 0 ? contour.area.normalized() : Eigen::Vector3d::UnitZ().eval();
    auto stack = std::ranges::find_if(stacks, [&](const ContourStack& each) {
      return holds(each.normal) || each.normal.cross(own).norm() < 1e-2;
    });
    if (stack == stacks.end()) {
      if (stacks.size() == kMaxOrientations)
        refuse("its contours lie in more than ", kMaxOrientations, " orientations");
      const Eigen::Vector3d of_grid =
          grid ? GridPlanes::facing(*grid, Vector3D::from(own)).normal.eigen() : own;
      stack = stacks.insert(stack, {holds(of_grid) ? of_grid : own});
    }
    stack->contours.push_back(&contour);
    stack->heights.push_back(stack->normal.dot(contour.points.rowwise().mean()));
  }
  return stacks;
}

/// For want of a CT: a grid about the contours, with planes where the largest stack has them.
Grid grid_about(const std::vector<Contour>& contours, Notes& notes) {
  if (contours.empty()) return Grid::centred({1, 1, 1}, {1, 1, 1});
  const ContourStack stack = stack_contours(contours, {})[0];
  Eigen::Index main_axis = 0;
  stack.normal.cwiseAbs().maxCoeff(&main_axis);
  const Eigen::Vector3d normal = stack.normal * std::copysign(1.0, stack.normal[main_axis]);
  const Eigen::Vector3d across = Eigen::Vector3d::Unit((main_axis + 2) % 3).cross(normal).normalized();
  Eigen::Matrix3d axes;
  axes << across, normal.cross(across), normal;
  Eigen::AlignedBox3d box;
  for (const Contour& contour : contours) {
    for (const auto& point : contour.points.colwise()) box.extend(axes.transpose() * point);
  }
  const std::vector<double> planes = Slabs(stack.heights, 1).heights();
  Eigen::Array3d step(1, 1, planes.size() > 1 ? planes.back() - planes.front() : 1);
  for (std::size_t p = 1; p < planes.size(); ++p) step.z() = std::min(step.z(), planes[p] - planes[p - 1]);
  constexpr double kMostCells = 512;  // along a side
  step = step.max(box.sizes().array() / kMostCells);
  const Eigen::Array3d cells = (box.sizes().array() / step).round().max(1);
  Eigen::Array3d origin = box.center().array() - (cells - 1) * step / 2;
  origin.z() = box.min().z();
  Eigen::Matrix4d affine = Eigen::Matrix4d::Identity();
  affine.topRows<3>() << axes * step.matrix().asDiagonal(), axes * origin.matrix();
  affine.array() += 0.0;  // no negative zeros
  warn(notes, "contours have no grid, so they were drawn on one of ", step.x(), "x", step.y(), "x", step.z(),
       " mm; for the CT's, give --volume");
  const Eigen::Array3i size = cells.cast<int>();
  return {{size.x(), size.y(), planes.size() > 1 ? size.z() + 1 : size.z()}, affine};
}

/// The same voxels, with `axis` as k.
Grid with_last_axis(const Grid& grid, int axis) {
  std::array<int, 3> size = grid.size();
  Eigen::Matrix4d affine = grid.world_from_index();
  std::swap(size[axis], size[2]);
  if (axis != 2) affine.col(axis).swap(affine.col(2));
  return {size, affine};
}

/// The voxels in a slab whose centres, moved along its normal into its plane, lie within the contours.
std::vector<Structure::Run> fill_slab(const std::vector<const Contour*>& contours,
                                      const Eigen::Vector3d& normal, const std::array<double, 2>& extent,
                                      const Grid& grid) {
  if (contours.size() > kMaxPlaneContours)
    refuse("a region has ", contours.size(), " contours in one plane, and the limit is ", kMaxPlaneContours);
  const Eigen::Affine3d to_index(grid.index_from_world());
  const Eigen::Vector3d up = to_index.linear() * normal;
  // A voxel's height, raised a little so that rounding does not decide for centres on the slab's border.
  const Eigen::RowVector4d height =
      normal.transpose() * grid.world_from_index().topRows<3>() + Eigen::RowVector4d(0, 0, 0, 1e-4);
  std::vector<Eigen::Matrix3Xd> indices;
  Eigen::AlignedBox1d planes;
  for (const Contour* contour : contours) {
    indices.emplace_back(to_index * contour->points);
    const Eigen::RowVectorXd feet = indices.back().row(2) - up.z() * (normal.transpose() * contour->points);
    for (const double end : extent) {
      for (const double foot : {feet.minCoeff(), feet.maxCoeff()})
        planes.extend(Eigen::Vector<double, 1>(foot + up.z() * end));
    }
  }
  const auto [width, rows, depth] = grid.size();
  const auto within = [](double index, int size) {
    return static_cast<int>(std::clamp<double>(index, 0, size));
  };
  std::vector<Structure::Run> runs;
  for (int k = within(std::ceil(planes.min()[0] - 0.1), depth); k < within(planes.max()[0] + 1.1, depth);
       ++k) {
    std::vector<Polygon> polygons;
    for (std::size_t c = 0; c < contours.size(); ++c) {
      polygons.push_back({{}, contours[c]->is_xor});
      for (const auto& point : indices[c].colwise())
        polygons.back().points.emplace_back((point + (k - point.z()) / up.z() * up).head<2>());
    }
    for_each_row(fill_polygons(std::move(polygons), width, rows), grid,
                 [&](int first, int j, int, int count) {
                   const double of_row = height.dot(Eigen::RowVector4d(0, j, k, 1));
                   const auto is_inside = [&](int i) {
                     return of_row + i * height[0] >= extent[0] && of_row + i * height[0] < extent[1];
                   };
                   int last = first + count - 1;
                   while (first <= last && !is_inside(first)) ++first;
                   while (first <= last && !is_inside(last)) --last;
                   if (first <= last) extend_runs(runs, grid.offset(first, j, k), last + 1 - first);
                 });
  }
  return runs;
}

/// How many slices the contoured series has, if the file lists them.
std::size_t listed_slices(const DataSet& tags) {
  const DataSet* set = &tags;
  for (const Tag& key : {tag::kFramesOfReference, tag::kRtStudies, tag::kRtSeries}) {
    if (set->items(key).size() != 1) return 0;
    set = set->items(key).data();
  }
  return set->items(tag::kContourImages).size();
}

void draw_stack(const ContourStack& stack, const Grid& grid, std::size_t source_slices,
                std::map<int, Structure>& rois, Notes& notes) {
  const GridPlanes planes = GridPlanes::facing(grid, Vector3D::from(stack.normal));
  Slabs slabs(stack.heights, planes.step);
  // On the CT that was contoured, a slice without contours is empty. Another may have finer slices.
  if (std::cmp_not_equal(source_slices, grid.size()[planes.axis]) && slabs.wide_step() > 0) {
    slabs.widen();
    warn(notes, "its contours are up to ", slabs.wide_step(), " mm apart and the CT's slices ", planes.step,
         " mm; the slices between took the nearest contours");
  }
  // One region's contours in one slab are filled together, since one may be a hole in another.
  using RoiAndSlab = std::pair<int, std::size_t>;
  std::map<RoiAndSlab, std::vector<const Contour*>> by_slab;
  for (std::size_t c = 0; c < stack.contours.size(); ++c)
    by_slab[{stack.contours[c]->roi, slabs.find(stack.heights[c])}].push_back(stack.contours[c]);
  std::vector<RoiAndSlab> keys;
  keys.reserve(by_slab.size());
  for (const auto& [key, contours] : by_slab) keys.push_back(key);
  const Grid turned = with_last_axis(grid, planes.axis);
  std::vector<std::vector<Structure::Run>> filled(keys.size());
  parallel_for(keys.size(), [&](std::size_t n) {
    const std::size_t slab = keys[n].second;
    filled[n] = fill_slab(by_slab.at(keys[n]), stack.normal, slabs.extent(slab), turned);
  });

  std::vector<Structure> parts;
  for (std::size_t n = 0; n < keys.size(); ++n) {
    const int roi = keys[n].first;
    if (parts.empty() || parts.back().id != roi) parts.push_back({roi, "", {}});
    parts.back().runs.insert(parts.back().runs.end(), filled[n].begin(), filled[n].end());
  }
  for (Structure& part : parts) merge_runs(part.runs);
  const Labels drawn = Labels(turned, std::move(parts)).resampled(grid);
  for (const Structure& part : drawn.structures())
    rois[part.id].runs.insert(rois[part.id].runs.end(), part.runs.begin(), part.runs.end());
}

}  // namespace

LoadedLabels read_structure_set(const DicomFile& file, const std::optional<Grid>& volume,
                                std::vector<std::string>& outside) {
  Notes notes;
  std::map<int, Structure> rois;
  const std::vector<Contour> contours = read_contours(file, rois, notes);
  const Grid grid = volume ? *volume : grid_about(contours, notes);
  for (const ContourStack& stack : stack_contours(contours, grid))
    draw_stack(stack, grid, volume ? listed_slices(file.tags) : 0, rois, notes);

  // By area, the part of each region's contours whose middle lies in the grid, less the part whose does not.
  std::map<int, double> balance;
  const Eigen::Array3d size(grid.size()[0], grid.size()[1], grid.size()[2]);
  for (const Contour& contour : contours) {
    const Eigen::Array3d middle = grid.to_index(Point3D::from(contour.points.rowwise().mean())).eigen();
    balance[contour.roi] += contour.area.norm() * ((middle >= -0.5 && middle <= size - 0.5).all() ? 1 : -1);
  }
  std::vector<Structure> structures;
  for (auto& [number, roi] : rois) {
    merge_runs(roi.runs);
    if (balance.contains(number) && (roi.runs.empty() || balance[number] < 0)) outside.push_back(roi.name);
    structures.push_back({number, std::move(roi.name), std::move(roi.runs)});
  }
  return {{grid, std::move(structures)}, std::move(notes)};
}

}  // namespace drrkit::io
