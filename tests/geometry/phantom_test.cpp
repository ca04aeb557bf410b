#include "drrkit/geometry/phantom.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

#include "tests/common/testing.hpp"

namespace drrkit::test {
namespace {

/// The voxels that carry one label.
struct Structure {
  std::vector<Point3D> points;
  std::vector<float> hu;
  double millilitres = 0;

  Point3D centroid() const {
    Vector3D sum;
    for (const Point3D& p : points) sum = sum + (p - Point3D{});
    return Point3D{} + sum / static_cast<double>(points.size());
  }
  Point3D least(double Point3D::*axis) const { return std::ranges::min(points, {}, axis); }
  Point3D most(double Point3D::*axis) const { return std::ranges::max(points, {}, axis); }
  float hu_quantile(double fraction) const { return hu.at(static_cast<std::size_t>(fraction * hu.size())); }
};

std::map<std::string, Structure> structures_of(const Phantom& phantom) {
  const Grid& grid = phantom.ct.grid();
  const double spacing = grid.spacing().x;
  const Point3D origin = grid.to_world({});
  std::map<std::string, Structure> structures;
  for (int k = 0; k < grid.size()[2]; ++k) {
    for (int j = 0; j < grid.size()[1]; ++j) {
      for (int i = 0; i < grid.size()[0]; ++i) {
        const auto label = static_cast<std::size_t>(phantom.labels.at(i, j, k));
        if (label == 0) continue;
        Structure& structure = structures[phantom.label_names.at(label)];
        structure.points.push_back(origin + Vector3D{i * spacing, j * spacing, k * spacing});
        structure.hu.push_back(phantom.ct.at(i, j, k));
        structure.millilitres += spacing * spacing * spacing / 1000;
      }
    }
  }
  for (auto& [name, structure] : structures) std::ranges::sort(structure.hu);
  return structures;
}

const Phantom& torso() {
  static const Phantom phantom = make_phantom(4);
  return phantom;
}

const Structure& torso_part(std::string_view name) {
  static const std::map<std::string, Structure> structures = structures_of(torso());
  return structures.at(std::string(name));
}

double water_equivalent_litres(const Volume& ct) {
  double sum = 0;
  for (const float hu : ct.voxels()) sum += 1 + hu / 1000.0;
  return sum * std::pow(ct.grid().spacing().x / 100, 3);
}

TEST(Phantom, IsCentredAndUsesEachOfItsLabels) {
  const Phantom& phantom = torso();
  EXPECT_EQ(phantom.ct.grid().spacing(), (Vector3D{4, 4, 4}));
  EXPECT_EQ(phantom.ct.grid().centre(), Point3D{});
  EXPECT_EQ(phantom.labels.grid(), phantom.ct.grid());
  EXPECT_EQ(phantom.ct.at(0, 0, 0), -1000);
  EXPECT_EQ(phantom.labels.at(0, 0, 0), 0);
  EXPECT_GE(phantom.ct.min(), -1000);
  EXPECT_LE(phantom.ct.max(), 1500);
  EXPECT_TRUE(
      std::ranges::all_of(phantom.labels.voxels(), [](float label) { return label == std::floor(label); }));
  EXPECT_EQ(structures_of(phantom).size(), phantom.label_names.size() - 1);
}

TEST(Phantom, HasItsOrgansOnTheProperSides) {
  EXPECT_GT(torso_part("heart").centroid().x, 10);
  EXPECT_LT(torso_part("heart").centroid().y, torso_part("vertebra_t8").centroid().y - 50);
  EXPECT_GT(torso_part("gastric_bubble").centroid().x, 30);
  EXPECT_LT(torso_part("liver").centroid().x, -30);
  EXPECT_GT(torso_part("lung_left").least(&Point3D::x).x, 0);
  EXPECT_LT(torso_part("lung_right").most(&Point3D::x).x, 0);
  EXPECT_GT(torso_part("liver").most(&Point3D::z).z, torso_part("stomach").most(&Point3D::z).z + 10);
}

TEST(Phantom, HasAnAdultsProportions) {
  const Structure &heart = torso_part("heart"), &left = torso_part("lung_left"),
                  &right = torso_part("lung_right");
  const double cardiothoracic_ratio = (heart.most(&Point3D::x).x - heart.least(&Point3D::x).x) /
                                      (left.most(&Point3D::x).x - right.least(&Point3D::x).x);
  EXPECT_NEAR(cardiothoracic_ratio, 0.46, 0.04);
  EXPECT_NEAR(left.millilitres + right.millilitres, 5000, 1000);
  EXPECT_NEAR(heart.millilitres, 750, 150);
}

TEST(Phantom, HasTwelvePairsOfRibsThatSlopeDownFromTheirVertebrae) {
  EXPECT_EQ(std::ranges::count_if(torso().label_names, [](auto& name) { return name.starts_with("rib_"); }),
            24);
  for (int level = 1; level <= 12; ++level) {
    SCOPED_TRACE(level);
    const Structure& left = torso_part("rib_left_" + std::to_string(level));
    const Point3D right = torso_part("rib_right_" + std::to_string(level)).centroid();
    const Point3D vertebra = torso_part("vertebra_t" + std::to_string(level)).centroid();
    EXPECT_GT(left.centroid().x, 30);
    EXPECT_LT((left.centroid() - Point3D{-right.x, right.y, right.z}).norm(), 1);
    EXPECT_NEAR(left.most(&Point3D::z).z, vertebra.z + 10, 8);
    EXPECT_LT(left.least(&Point3D::z).z, vertebra.z - 25);
  }
}

TEST(Phantom, GivesEachTissueItsCtNumber) {
  struct Range {
    const char* name;
    float low, high;
  };
  for (const auto& [name, low, high] : {Range{"lung_left", -900, -700},
                                        {"lung_right", -900, -700},
                                        {"airways", -1000, -800},
                                        {"gastric_bubble", -1000, -950},
                                        {"fat", -150, -60},
                                        {"heart", 30, 60},
                                        {"aorta", 30, 60},
                                        {"liver", 50, 70},
                                        {"costal_cartilage", 60, 200},
                                        {"vertebra_t8", 200, 600},
                                        {"rib_left_6", 400, 1000}}) {
    EXPECT_GE(torso_part(name).hu_quantile(0.5), low) << name;
    EXPECT_LE(torso_part(name).hu_quantile(0.5), high) << name;
  }
  EXPECT_GT(torso_part("lung_right").hu_quantile(0.999), -200) << "only vessels are this dense";
}

TEST(Phantom, PutsEachLandmarkInItsStructure) {
  const std::map<std::string, std::string> homes = {{"aortic_arch", "aorta"},
                                                    {"carina", "airways"},
                                                    {"heart_apex", "heart"},
                                                    {"liver_dome", "liver"},
                                                    {"manubrium", "sternum"},
                                                    {"lung_apex_left", "lung_left"},
                                                    {"lung_apex_right", "lung_right"},
                                                    {"humeral_head_left", "humerus_left"},
                                                    {"humeral_head_right", "humerus_right"}};
  const Phantom& phantom = torso();
  EXPECT_EQ(phantom.landmarks.size(), 24);
  for (const auto& [name, position] : phantom.landmarks) {
    const Point3D index = phantom.labels.grid().to_index(position);
    const float label = phantom.labels.at(std::lround(index.x), std::lround(index.y), std::lround(index.z));
    EXPECT_EQ(phantom.label_names.at(static_cast<std::size_t>(label)),
              homes.contains(name) ? homes.at(name) : name);
  }
}

TEST(Phantom, IsTheSameBodyAtEverySpacing) {
  const Phantom coarse = make_phantom(6);
  EXPECT_EQ(coarse.label_names, torso().label_names);
  EXPECT_EQ(coarse.landmarks, torso().landmarks);
  EXPECT_NEAR(water_equivalent_litres(coarse.ct) / water_equivalent_litres(torso().ct), 1, 0.005);
  const auto structures = structures_of(coarse);
  for (const char* name : {"lung_left", "lung_right", "heart", "liver"}) {
    EXPECT_NEAR(structures.at(name).millilitres / torso_part(name).millilitres, 1, 0.03) << name;
    EXPECT_LT((structures.at(name).centroid() - torso_part(name).centroid()).norm(), 1.5) << name;
  }
}

TEST(Phantom, BlendsTheSkinWithTheAir) {
  const Structure& fat = torso_part("fat");
  EXPECT_NEAR(fat.hu.front(), (-1000 - 100) / 2.0, 10) << "a voxel centred on the skin is half full";
}

TEST(Phantom, DoesNotDependOnTheNumberOfThreads) {
  const auto with_threads = [](const char* count) {
    const ScopedVariable threads("DRRKIT_THREADS", count);
    return make_phantom(10);
  };
  const Phantom one = with_threads("1"), three = with_threads("3");
  EXPECT_TRUE(std::ranges::equal(one.ct.voxels(), three.ct.voxels()));
  EXPECT_TRUE(std::ranges::equal(one.labels.voxels(), three.labels.voxels()));
}

TEST(Phantom, RefusesASpacingOutOfRange) {
  EXPECT_ERROR(make_phantom(0.49), InvalidArgument, "0.49 mm; it must be from 0.5 to 10");
  EXPECT_ERROR(make_phantom(10.5), InvalidArgument, "10.5 mm");
  EXPECT_ERROR(make_phantom(-2), InvalidArgument, "-2 mm");
  EXPECT_ERROR(make_phantom(NAN), InvalidArgument, "nan mm");
}

}  // namespace
}  // namespace drrkit::test
