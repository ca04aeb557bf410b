// Levenberg and Marquardt's method: accept or reject the last step, and take the next.
#pragma once

#include "registration/src/normal_equations.cuh"
#include "registration/src/range.cuh"

namespace drrkit::kernels {

struct ViewGeometry {
  Affine<double> world_from_camera;
  Mat3<double> intrinsics;
  double sdd;
};

struct BodyShape {
  Vec3<double> centre;
  double radius;  ///< how far a radian moves a typical point
};

/// Of one start.
struct SolverState {
  double objective = -1e300;  ///< the best so far
  double damping = 0;
  double step_scale = 1;      ///< the last step, over the solution of the normal equations
  double predicted_gain = 0;  ///< the gradient times that step
  int rejections = 0;         ///< in a row
  int done = 0;
};

/// For each start. A slot holds the best parameters so far, or those on trial.
struct TakeStep {
  DRRKIT_TASK();
  enum Slot { best, trial };

  /// Damping rises faster after a rejected step than it falls after an accepted one, so that it does not
  /// cycle.
  static constexpr double kDampingRise = 4, kDampingFall = 3;
  /// Each rejection shortens the step, so this many in a row mean that the objective's noise has been
  /// reached.
  static constexpr int kMaxRejections = 3;
  /// Bounds on the step's scale, which rests on one parabola. A rejected scale above kLongStep falls back
  /// to 1.
  static constexpr double kMinStepScale = 0.5, kLongStep = 1.5, kMaxStepScale = 6;

  Unknowns unknowns;
  int starts;
  bool is_first;     ///< nothing has been rendered yet, so only place the bodies
  double tolerance;  ///< a step that moves them by fewer mm ends the search
  double max_step;   ///< and none moves them by more
  const ViewGeometry* views;
  const BodyShape* shapes;
  SolverState* states;           ///< [start]
  Affine<double>* motions;       ///< [slot, start, body]
  IntrinsicsChange* intrinsics;  ///< [slot, start, view]
  SimilarityTerms* terms;        ///< [slot, view, body, start]
  BodyCamera* body_cameras;      ///< [view, body, start]
  double* scratch;               ///< [start, scratch_count]
  /// [body], or null. Bodies that move together keep to the first one's.
  const MotionRange* ranges = nullptr;

  static DRRKIT_SHARED Index scratch_count(const Unknowns& unknowns) {
    return triangle(unknowns.count()) + 3 * unknowns.count();
  }

  DRRKIT_SHARED void operator()(Index start) const {
    SolverState state = states[start];
    if (state.done != 0) return;
    if (!is_first) {
      accept_or_reject(start, state);
      if (state.done == 0) step(start, state);
      states[start] = state;
    }
    if (state.done != 0) return;
    if (ranges != nullptr) confine(start);
    place(start);
  }

  DRRKIT_SHARED Affine<double>& motion(Slot slot, Index start, int body) const {
    return motions[(static_cast<Index>(slot) * starts + start) * unknowns.bodies + body];
  }
  DRRKIT_SHARED IntrinsicsChange& intrinsics_of(Slot slot, Index start, int view) const {
    return intrinsics[(static_cast<Index>(slot) * starts + start) * unknowns.views + view];
  }
  DRRKIT_SHARED SimilarityTerms& terms_of(Slot slot, Index start, int view, int body) const {
    return terms[((static_cast<Index>(slot) * unknowns.views + view) * unknowns.bodies + body) * starts +
                 start];
  }

  DRRKIT_SHARED Vec3<double> pivot(Slot slot, Index start, int body) const {
    const int first = unknowns.together ? 0 : body, count = unknowns.together ? unknowns.bodies : 1;
    Vec3<double> sum{};
    for (int b = first; b < first + count; ++b)
      sum = sum + motion(slot, start, b).linear * shapes[b].centre + motion(slot, start, b).offset;
    return sum * (1.0 / count);
  }

  DRRKIT_SHARED void accept_or_reject(Index start, SolverState& state) const {
    double objective = 0;
    for (int view = 0; view < unknowns.views; ++view) objective += terms_of(trial, start, view, 0).objective;
    if (!(objective > state.objective)) {
      state.step_scale = state.step_scale > kLongStep ? 1 : state.step_scale / 2;
      state.damping *= kDampingRise;
      state.done = ++state.rejections >= kMaxRejections ? 1 : 0;
      return;
    }
    if (state.predicted_gain > 0) {
      // Far from a peak, detail that does not match yet inflates the curvature, and steps fall short. The
      // parabola through the last one says by how much; the scale at most doubles at a time.
      const double gain_ratio = (objective - state.objective) / state.predicted_gain;
      state.step_scale =
          clamp(state.step_scale / (2 * larger(1 - gain_ratio, 0.25)), kMinStepScale, kMaxStepScale);
      state.damping /= kDampingFall;
    }
    state.objective = objective;
    state.rejections = 0;
    for (int body = 0; body < unknowns.bodies; ++body) motion(best, start, body) = motion(trial, start, body);
    for (int view = 0; view < unknowns.views; ++view) {
      intrinsics_of(best, start, view) = intrinsics_of(trial, start, view);
      for (int body = 0; body < unknowns.bodies; ++body) {
        const SimilarityTerms copy = terms_of(trial, start, view, body);
        terms_of(best, start, view, body) = copy;
      }
    }
  }

  DRRKIT_SHARED void step(Index start, SolverState& state) const {
    const int count = unknowns.count();
    double* matrix = scratch + start * scratch_count(unknowns);
    double* gradient = matrix + triangle(count);
    double* change = gradient + count;
    double* mm_per_unit = change + count;  // the mm that each unknown moves a typical point by
    unknowns.clear(matrix);
    for (int i = 0; i < count; ++i) gradient[i] = 0;
    for (int view = 0; view < unknowns.views; ++view) {
      for (int body = 0; body < unknowns.bodies; ++body) {
        const SimilarityTerms& part = terms_of(best, start, view, body);
        unknowns.add(view, body, part.hessian, matrix);
        for (int p = 0; p < unknowns.parameters(); ++p) {
          gradient[unknowns.index(view, body, p)] += part.gradient[p];
          mm_per_unit[unknowns.index(view, body, p)] = p < 3 ? 1 : shapes[body].radius;
        }
      }
    }
    // Damping by distance moved, not by the diagonal, holds back what the image fixes poorly, such as depth.
    double translation_trace = 0;
    for (int i = 0; i < count; ++i) {
      if (i < unknowns.motion_count() && i % kMotionParameters == 0) {
        translation_trace =
            matrix[triangle(i, i)] + matrix[triangle(i + 1, i + 1)] + matrix[triangle(i + 2, i + 2)];
      }
      matrix[triangle(i, i)] += state.damping * translation_trace * mm_per_unit[i] * mm_per_unit[i];
      change[i] = gradient[i];
    }
    for (int body = 0; ranges != nullptr && body < unknowns.motion_count() / kMotionParameters; ++body)
      hold_at_limits(start, body, gradient, matrix);
    unknowns.factor(matrix);
    unknowns.solve(matrix, change);

    double farthest = 0, slope = 0;
    for (int i = 0; i < count; ++i) {
      farthest = larger(farthest, abs(change[i]) * mm_per_unit[i]);
      slope += change[i] * gradient[i];
    }
    if (!is_finite(slope) || farthest * state.step_scale < tolerance) {
      state.done = 1;
      return;
    }
    state.step_scale = smaller(state.step_scale, max_step / farthest);
    state.predicted_gain = state.step_scale * slope;
    move(start, change, state.step_scale);
  }

  /// Stiffens the equations along each degree of freedom that presses against its limit, so that the others
  /// find their best with it held there.
  DRRKIT_SHARED void hold_at_limits(Index start, int body, const double* gradient, double* matrix) const {
    constexpr double kStiffness = 1e5;  // relative to the translations' curvature
    const Affine<double> now = motion(best, start, body);
    const MotionRange::Place place = ranges[body].place_of(now);
    const int first = unknowns.index(0, body, 0);
    const double stiffness =
        kStiffness * (matrix[triangle(first, first)] + matrix[triangle(first + 1, first + 1)] +
                      matrix[triangle(first + 2, first + 2)]);
    DRRKIT_UNROLL(1)
    for (int d = 0; d < kMotionParameters; ++d) {
      if (!place.is_at_limit(d)) continue;
      const Vec3<double> axis = ranges[body].axes.column(d % 3);
      const Vec3<double> by_shift = d < 3 ? axis : Vec3<double>{};
      const Vec3<double> by_turn = d < 3 ? cross(now * shapes[body].centre - pivot(best, start, body), axis)
                                         : axis * shapes[body].radius;
      const double row[] = {by_shift.x, by_shift.y, by_shift.z, by_turn.x, by_turn.y, by_turn.z};
      double outwards = 0;
      for (int p = 0; p < kMotionParameters; ++p) outwards += row[p] * gradient[first + p] * place.offsets[d];
      if (outwards < 0 && place.limits[d] > 0) continue;
      for (int p = 0; p < kMotionParameters; ++p) {
        for (int q = 0; q <= p; ++q) matrix[triangle(first + p, first + q)] += stiffness * row[p] * row[q];
      }
    }
  }

  DRRKIT_SHARED void confine(Index start) const {
    for (int body = 0; body < unknowns.motion_count() / kMotionParameters; ++body) {
      Affine<double>& own = motion(trial, start, body);
      const Affine<double> before = own;
      if (!ranges[body].confine(own)) continue;
      for (int other = 1; unknowns.together && other < unknowns.bodies; ++other)
        motion(trial, start, other) = own * inverse_of(before) * motion(trial, start, other);
    }
  }

  DRRKIT_SHARED void move(Index start, const double* change, double step_scale) const {
    const auto three = [&](int view, int body, int parameter) {
      const double* values = change + unknowns.index(view, body, parameter);
      return Vec3<double>{values[0], values[1], values[2]} * step_scale;
    };
    for (int body = 0; body < unknowns.bodies; ++body) {
      const Affine<double> by = small_motion(three(0, body, 0), three(0, body, 3), pivot(best, start, body));
      const Affine<double> from = motion(best, start, body);
      motion(trial, start, body) = {by.linear * from.linear, by.linear * from.offset + by.offset};
    }
    for (int view = 0; view < unknowns.views && unknowns.fits_intrinsics; ++view) {
      const Vec3<double> by = three(view, 0, kMotionParameters);
      const IntrinsicsChange from = intrinsics_of(best, start, view);
      intrinsics_of(trial, start, view) = {from.scale * exp(by.x), from.x + from.scale * by.y,
                                           from.y + from.scale * by.z};
    }
  }

  DRRKIT_SHARED void place(Index start) const {
    for (int view = 0; view < unknowns.views; ++view) {
      const Affine<double> camera = views[view].world_from_camera;
      const IntrinsicsChange by = intrinsics_of(trial, start, view);
      const Mat3<double> k =
          views[view].intrinsics * Mat3<double>{{by.scale, 0, 0}, {0, by.scale, 0}, {by.x, by.y, 1}};
      for (int body = 0; body < unknowns.bodies; ++body) {
        const Mat3<double> back = motion(trial, start, body).linear.transposed();
        const Mat3<double> axes = back * camera.linear;
        const Vec3<double> source = back * (camera.offset - motion(trial, start, body).offset);
        BodyCamera out{};
        for (int r = 0; r < 3; ++r) {
          for (int c = 0; c < 3; ++c) {
            out.body_from_camera[4 * r + c] = static_cast<float>(axes.column(c)[r]);
            out.intrinsics[3 * r + c] = static_cast<float>(k.column(c)[r]);
          }
          out.body_from_camera[4 * r + 3] = static_cast<float>(source[r]);
        }
        out.body_from_camera[15] = 1;
        out.sdd = static_cast<float>(views[view].sdd * by.scale);
        out.ray_from_pixel = k.inverse().as<float>();
        out.world_from_camera = camera.linear.as<float>();
        out.pivot = (camera.linear.transposed() * (pivot(trial, start, body) - camera.offset)).as<float>();
        body_cameras[(static_cast<Index>(view) * unknowns.bodies + body) * starts + start] = out;
      }
    }
  }
};

}  // namespace drrkit::kernels
