#include "apps/drrkit/view_options.hpp"

#include <algorithm>
#include <cmath>

#include "apps/drrkit/terminal.hpp"
#include "drrkit/geometry/carm.hpp"
#include "drrkit/io/camera_file.hpp"

namespace drrkit::app {

void ViewOptions::add_to(CLI::App& command) {
  CLI::Option* file =
      command.add_option("--camera", file_, "A camera file, in place of the rest of this group")
          ->option_text("CAMERA.json")
          ->group("View");
  const auto add = [&](const char* name, auto& value, const char* text, const char* help) {
    return command.add_option(name, value, help)->option_text(text)->group("View")->excludes(file);
  };
  add("--view", view_, "ap|pa|lateral",
      "A named view, and the angles' zero; by default ap, or pa with an angle or a preset")
      ->check(CLI::IsMember({"ap", "pa", "lateral"}));
  add("--primary", primary_, "DEG", "The C-arm's turn about the patient; from pa, towards the left (LAO)");
  add("--secondary", secondary_, "DEG", "The C-arm's angle towards the head (cranial)");
  add("--size", size_, "W[xH]", "The image's size; the default is 512 along the longer side")
      ->delimiter('x')
      ->expected(1, 2);
  add("--pixel", pixel_, "MM", "The pixel size; the default fits the whole volume in");
  add("--sdd", sdd_, "MM", "From the source to the detector; 1020, or more for a large volume");
  add("--sod", sod_, "MM", "From the source to the isocentre; 750, or more for a large volume");
  add("--isocentre", isocentre_, "X,Y,Z", "In LPS mm; the default is the volume's centre")
      ->delimiter(',')
      ->expected(3);
}

void ViewOptions::read_file() {
  if (!file_.empty()) from_file_ = read_camera(file_);
}

Camera ViewOptions::camera(const Grid& grid, const std::optional<Preset>& preset) const {
  if (from_file_) return *from_file_;
  const View view = !view_.empty()                     ? parse_view(view_)
                    : primary_ || secondary_ || preset ? View::pa
                                                       : View::ap;
  CArm arm =
      preset ? preset->arm(grid, view, primary_.value_or(0), secondary_.value_or(0)) : CArm::around(grid);
  const Panel own_panel = arm.panel;
  // One distance alone keeps the volume's clearance from the detector, where it can.
  const double clearance = arm.panel.sdd - arm.sod;
  if (sdd_) arm.sod = std::max(*sdd_ - clearance, *sdd_ / 2);
  arm.sod = sod_.value_or(arm.sod);
  arm.panel.sdd = sdd_.value_or(arm.sod + clearance);
  if (!preset && !sdd_ && !sod_ && arm.panel.sdd != Panel{}.sdd) {
    print_line("using --sdd ", arm.panel.sdd, " and --sod ", arm.sod, ", in place of ", Panel{}.sdd, " and ",
               CArm{}.sod, ", to keep clear of this volume");
  }
  if (!isocentre_.empty()) arm.isocentre = {isocentre_[0], isocentre_[1], isocentre_[2]};
  if (!size_.empty()) {
    arm.panel.width = size_.front();
    arm.panel.height = size_.back();
  }
  const auto aim = [&] { return arm.camera(view, primary_.value_or(0), secondary_.value_or(0)); };
  if (pixel_ && !size_.empty()) {
    arm.panel.pixel_width = arm.panel.pixel_height = *pixel_;
    return aim();
  }
  Camera framed = preset ? Camera(own_panel, {}) : frame(aim(), grid);
  if (!pixel_ && size_.empty()) return preset ? aim() : framed;

  const double width_mm = framed.width() * framed.pixel_width();
  const double height_mm = framed.height() * framed.pixel_height();
  const double pixel = pixel_.value_or(std::max(width_mm / arm.panel.width, height_mm / arm.panel.height));
  arm.panel.pixel_width = arm.panel.pixel_height = pixel;
  if (size_.empty() && pixel > 0) {
    constexpr double kFitsAnInt = 1e9;  // the camera then refuses the size
    arm.panel.width = static_cast<int>(std::min(kFitsAnInt, std::ceil(width_mm / pixel)));
    arm.panel.height = static_cast<int>(std::min(kFitsAnInt, std::ceil(height_mm / pixel)));
  }
  return aim();
}

}  // namespace drrkit::app
