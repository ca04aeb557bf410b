// The picture that shows a registration's X-rays beside their DRRs.
#include <cmath>

#include "io/common/encoders.hpp"
#include "io/common/input.hpp"
#include "io/src/results/panels.hpp"
#include "support/atomic_file.hpp"

namespace drrkit {
namespace io {
namespace {

constexpr int kPanels = 5;
constexpr int kEdgesAtStart = 2;  ///< which panel shows them

void append_row(const Comparison& view, std::string_view verdict, std::vector<std::uint8_t>& rgb) {
  const Crop crop = crop_box(view);
  const Plane xray = panel_of(view.xray, crop), before = panel_of(view.before, crop),
              after = panel_of(view.after, crop);
  const Plane none = Plane::Zero(xray.rows(), xray.cols());
  std::pair<Plane, Plane> panels[kPanels] = {
      {xray, none}, {before, none}, {xray, edges_of(before)}, {after, none}, {xray, edges_of(after)}};
  constexpr const char* kTitles[kPanels] = {"X-ray", "DRR at the start", "Edges at the start",
                                            "DRR of the fit", "Edges of the fit"};
  for (int p = 0; p < kPanels; ++p) {
    for (Plane* plane : {&panels[p].first, &panels[p].second})
      plane->conservativeResizeLike(Plane::Zero(xray.rows(), kPanelSide));
    add_caption(kTitles[p], true, panels[p].first, panels[p].second);
  }
  add_caption(verdict, false, panels[kPanels - 1].first, panels[kPanels - 1].second);
  for (Eigen::Index y = 0; y < xray.rows(); ++y) {
    for (int p = 0; p < kPanels; ++p) {
      const auto& [grey, edges] = panels[p];
      for (Eigen::Index x = 0; x < kPanelSide; ++x) {
        for (const float colour : p == kEdgesAtStart ? kRed : kGreen)
          rgb.push_back(static_cast<std::uint8_t>(std::lerp(grey(y, x), colour, edges(y, x))));
      }
    }
  }
}

}  // namespace
}  // namespace io

void write_comparison(const std::filesystem::path& path, std::span<const Comparison> views,
                      std::string_view verdict) {
  if (!io::has_ending(path, ".png")) throw_unwritable(path, "a comparison must end in .png");
  if (views.empty()) throw InvalidArgument("there is no view to compare");
  std::vector<std::uint8_t> rgb;
  for (const Comparison& view : views) {
    io::require_one_size({&view.xray, &view.before, &view.after});
    io::append_row(view, verdict, rgb);
  }
  constexpr int kWidth = io::kPanels * io::kPanelSide;
  write_atomically(path,
                   io::encode_png(kWidth, static_cast<int>(rgb.size() / 3 / kWidth), rgb, {.rgb = true}));
}

void write_comparison(const std::filesystem::path& path, std::span<const Comparison> views) {
  write_comparison(path, views, "");
}

}  // namespace drrkit
