// A result as the program and Python hand it to the files.
#pragma once

#include <iomanip>

#include "drrkit/io/pose_file.hpp"
#include "drrkit/io/result_file.hpp"
#include "drrkit/registration/registrar.hpp"
#include "support/require.hpp"

namespace drrkit::registration {

inline const char* verdict_word(const Registration& result) {
  return result.converged ? "converged" : result.matched ? "matched" : "not matched";
}

inline std::string caption_of(const Registration& result) {
  return message(verdict_word(result), "; score ", std::fixed, std::setprecision(2), result.score);
}

/// For each view: its X-ray, the DRR from the `start` if there is one, and the fit's.
inline std::vector<Comparison> comparisons(const Registrar& registrar, std::span<const Xray> xrays,
                                           const Registration& result,
                                           std::optional<std::span<const Pose>> start) {
  std::vector<Comparison> views;
  for (int v = 0; v < std::ssize(xrays); ++v)
    views.push_back({xrays[v].image, start ? registrar.render(xrays[v].camera, *start) : Image{},
                     registrar.render(result, v)});
  return views;
}

inline void add_frame(Animation& animation, int frame, const Registrar& registrar,
                      std::span<const Xray> xrays, const Registration& result) {
  animation.add_frame(comparisons(registrar, xrays, result, std::nullopt),
                      message("frame ", frame, ": ", verdict_word(result)), result.matched);
}

inline void add_rows(std::vector<PoseRow>& rows, int frame, std::span<const std::string> names,
                     const Registration& result) {
  require_that(names.size() == result.bodies.size(), "there are ", names.size(), " names for ",
               result.bodies.size(), " bodies");
  for (std::size_t b = 0; b < names.size(); ++b) {
    const BodyFit& fit = result.bodies[b];
    rows.push_back({frame, names[b], fit.motion, fit.matched, fit.converged, fit.score, fit.uncertainty.mm});
  }
}

}  // namespace drrkit::registration
