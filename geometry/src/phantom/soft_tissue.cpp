#include "anatomy.hpp"

namespace drrkit::phantom {
namespace {

constexpr Tissue kFat{-100};
constexpr Tissue kMuscle{35};
constexpr Tissue kLung{-870};
constexpr Tissue kLiver{60};
constexpr Tissue kSpleen{48};
constexpr Tissue kStomach{20};
constexpr Tissue kGas{air_value(Unit::hounsfield)};

constexpr double kFatThickness = 8;

Shape skin() {
  // The trunk, the neck and the arms run on past the grid, which cuts them as a scan would.
  const Shape trunk = loft({{-250, 150, -104, 88},
                            {-190, 156, -108, 96},
                            {-130, 162, -112, 105},
                            {-70, 163, -115, 114},
                            {-10, 163, -114, 119},
                            {50, 162, -96, 116},
                            {110, 150, -60, 102},
                            {170, 70, -22, 66}});
  const Shape neck = tube({{{0, 18, 130}, 56}, {{0, 6, 260}, 52}});
  const Shape trapezius = tube({{{30, 36, 144}, 38}, {{146, 20, 110}, 44}});
  const Shape upper_arm = tube({{{156, 16, 98}, 52}, {{250, 16, -10}, 42}});
  const Shape shoulder = unite({trapezius, upper_arm}, 10);
  return unite({trunk, neck, shoulder, mirror(shoulder)}, 16);
}

/// What lies under one half of the diaphragm. The liver holds the right half higher.
Shape dome(const Side& side) {
  const double top = side.sign < 0 ? -62 : -80;
  constexpr Vector3D kRadii{96, 122, 125};
  return ellipsoid(side.place(Point3D{58, -17, top - kRadii.z}), kRadii);
}

Shape heart() {
  const Shape ventricles = tube({{{14, -30, -40}, 48}, {{60, -44, -66}, 34}});
  const Shape right_atrium = ellipsoid({-18, -22, -40}, {29, 34, 48});
  const Shape left_atrium = ellipsoid({8, 4, -4}, {34, 24, 26});
  const Shape outflow_tract = tube({{{20, -42, -12}, 22}, {{22, -24, 32}, 16}});
  return unite({ventricles, right_atrium, left_atrium, outflow_tract}, 12);
}

constexpr Point3D kAorticArch{20, 4, 80};

Shape aorta() {
  return tube(spline({{{0, -22, 6}, 15},
                      {{-10, -28, 42}, 15},
                      {{0, -18, 73}, 14},
                      {kAorticArch, 14},
                      {{27, 28, 72}, 14},
                      {{23, 36, 36}, 12.5},
                      {{20, 28, -50}, 12},
                      {{9, -2, -140}, 11},
                      {{5, -18, -230}, 10}}));
}

/// All that parts the lungs: the heart, the great vessels, and the tissue about the spine.
Shape mediastinum() {
  const Shape core = loft({{-190, 34, -70, 70},
                           {-130, 32, -84, 84},
                           {-70, 24, -92, 96},
                           {-10, 16, -72, 100},
                           {50, 16, -58, 94},
                           {110, 19, -38, 76},
                           {170, 24, -20, 60}});
  const Shape paraspinal =
      tube({{spine_at(-190), 28}, {spine_at(-70), 21}, {spine_at(20), 19}, {spine_at(150), 19}});
  const Shape behind_spine =
      tube({{{0, 60, -150}, 34}, {{0, 90, -30}, 33}, {{0, 88, 40}, 33}, {{0, 52, 150}, 30}});
  const Shape vena_cava = tube({{{-22, -16, -10}, 12}, {{-20, -14, 70}, 10}, {{-18, -8, 135}, 12}});
  const Shape subclavian_artery = tube({{{12, 0, 80}, 12}, {{16, 2, 140}, 12}});
  return unite({core, grow(heart(), 1), aorta(), paraspinal, behind_spine, vena_cava, subclavian_artery}, 6);
}

void paint_abdomen(Canvas& canvas) {
  const Shape cavity = grow(loft(chest_wall()), -3);
  const Shape liver = intersect(ellipsoid({-58, -14, -118}, {98, 84, 78}), grow(dome(kRight), -3), 6);
  canvas.paint(intersect(liver, cavity, 6), kLiver, canvas.label("liver"));
  canvas.mark("liver_dome", {-58, -17, -72});
  canvas.paint(ellipsoid({98, 28, -152}, {26, 34, 42}), kSpleen, canvas.label("spleen"));

  const int stomach = canvas.label("stomach");
  constexpr Point3D kFundus{64, -18, -116};
  const Shape sac = tube(spline({{kFundus, 31}, {{62, -34, -152}, 28}, {{24, -52, -180}, 18}}));
  canvas.paint(sac, kStomach, stomach);
  // The patient stands, so the gas lies on a level of fluid.
  const Shape gas = cut(grow(sac, -3), kFundus + Vector3D{0, 0, 6}, {0, 0, 1}, 8);
  canvas.paint(gas, kGas, canvas.label("gastric_bubble"));
  canvas.mark("gastric_bubble", kFundus + Vector3D{0, 0, 14});
}

void paint_lung(Canvas& canvas, const Side& side) {
  constexpr double kApex = 145, kBelowRecess = -186;
  Shape lung = cut(loft(chest_wall()), {0, 0, kApex}, {0, 0, -1}, 16);
  lung = cut(std::move(lung), {0, 0, kBelowRecess}, {0, 0, 1}, 0);
  lung = cut(std::move(lung), side.place(Point3D{1, 0, 0}), {side.sign, 0, 0}, 20);
  (side.sign > 0 ? lung.bounds.low : lung.bounds.high).x = 0;
  lung = subtract(std::move(lung), mediastinum(), 10);
  // Little rounding here keeps the costophrenic angles sharp.
  lung = subtract(std::move(lung), unite({dome(kLeft), dome(kRight)}, 24), 1);

  const int label = canvas.label(side.named("lung"));
  canvas.paint(lung, kLung, label);
  canvas.mark(side.named("lung_apex"), side.place(Point3D{42, 28, 126}));

  // The left artery arches over its bronchus, so that hilum is the higher. The veins enter lower down.
  const bool is_left = side.sign > 0;
  const Knot artery{is_left ? Point3D{40, 8, 36} : Point3D{-38, -2, 22}, 9};
  const Knot vein{side.place(Point3D{32, 8, 0}), 7.5};
  const Shape parenchyma = grow(lung, -3);
  canvas.paint_vessel({{0, -10, 30}, 11}, artery, kBlood.hu, label);
  paint_vessel_tree(canvas, artery, parenchyma, label, is_left ? 1 : 2);
  paint_vessel_tree(canvas, vein, parenchyma, label, is_left ? 3 : 4);
}

void paint_airways(Canvas& canvas) {
  constexpr Point3D kCarina{-2, 10, 50};
  // The right main bronchus is the shorter, wider and steeper.
  constexpr Knot kRightFork{{-22, 13, 28}, 6}, kLeftFork{{38, 16, 18}, 5};
  const Shape lumen =
      unite({tube(spline({{{0, -26, 230}, 8}, {{0, -17, 150}, 8.5}, {{-3, -2, 95}, 8.5}, {kCarina, 8}})),
             tube({{kCarina, 7}, kRightFork, {{-38, 20, -6}, 4}, {{-52, 30, -36}, 2}}),
             tube({kRightFork, {{-44, 12, 40}, 3.5}, {{-54, 14, 66}, 2}}),
             tube({{kCarina, 6}, kLeftFork, {{50, 26, -10}, 3.5}, {{60, 36, -38}, 2}}),
             tube({kLeftFork, {{56, 8, 30}, 3.5}, {{64, 8, 58}, 2}})},
            2);
  canvas.paint(grow(lumen, 1.2), kMuscle);
  canvas.paint(lumen, kGas, canvas.label("airways"));
  canvas.mark("carina", kCarina);
}

}  // namespace

void paint_soft_tissue(Canvas& canvas) {
  const Shape body = skin();
  canvas.paint(body, kFat, canvas.label("fat"));
  canvas.paint(grow(body, -kFatThickness), kMuscle);
  const Shape mediastinal_fat = ellipsoid({0, -26, 20}, {36, 48, 100});
  canvas.paint(intersect(mediastinal_fat, loft(chest_wall()), 4), kFat, canvas.label("fat"));
  paint_abdomen(canvas);
  for (const Side& side : kSides) paint_lung(canvas, side);

  canvas.paint(heart(), kBlood, canvas.label("heart"));
  canvas.mark("heart_apex", {80, -52, -72});
  canvas.paint(aorta(), kBlood, canvas.label("aorta"));
  canvas.mark("aortic_arch", kAorticArch);
  paint_airways(canvas);
}

}  // namespace drrkit::phantom
