#include <cmath>

#include "drrkit/io/label_file.hpp"
#include "tests/io/fixture.hpp"

namespace drrkit::test {
namespace {

using LabelFiles = Files;

/// 1 in a box on the patient's left, and 300 in another on the right. Their faces miss all voxel centres.
int label_at(const Point3D& p) {
  if (std::abs(p.y) > 4 || p.z < -2 || p.z > 6) return 0;
  return p.x > 2 && p.x < 8 ? 1 : p.x > -6 && p.x < -2 ? 300 : 0;
}

std::vector<float> sampled(const Grid& grid, const std::function<double(int)>& value) {
  std::vector<float> values;
  for (int k = 0; k < grid.size()[2]; ++k) {
    for (int j = 0; j < grid.size()[1]; ++j) {
      for (int i = 0; i < grid.size()[0]; ++i) {
        values.push_back(static_cast<float>(value(label_at(grid.to_world({1.0 * i, 1.0 * j, 1.0 * k})))));
      }
    }
  }
  return values;
}

std::string label_nifti(
    const Grid& grid, const std::function<double(int)>& value = [](int id) { return id; }) {
  std::vector<double> ras = affine_of(grid);
  for (int i = 0; i < 8; ++i) ras[i] = -ras[i];
  const std::array<int, 3>& size = grid.size();
  return Nifti{.dim = {3, 1.0 * size[0], 1.0 * size[1], 1.0 * size[2]},
               .datatype = 16,
               .data = packed<float>(sampled(grid, value)),
               .srow = ras}
      .bytes();
}

std::vector<float> mask_of(const Labels& labels, const std::string& name) {
  const std::vector<std::uint8_t> mask = labels.mask(name);
  return {mask.begin(), mask.end()};
}

Grid label_ct() {
  return Grid::centred({20, 12, 16}, {1, 1, 1});
}

TEST_F(LabelFiles, LeftStaysLeftInEveryOrientationAndSpacing) {
  const Grid ct = label_ct();
  std::array<int, 3> order = {0, 1, 2};
  do {
    for (int flips = 0; flips < 8; ++flips) {
      const int side = flips % 3 == 0 ? 12 : 24;
      Eigen::Matrix4d affine = Eigen::Matrix4d::Zero();
      for (int axis = 0; axis < 3; ++axis) {
        affine(order[axis], axis) = ((flips >> axis & 1) != 0 ? -24.0 : 24.0) / side;
        affine(order[axis], 3) = -affine(order[axis], axis) * (side - 1) / 2;
      }
      affine(3, 3) = 1;
      const auto file =
          put("map.nii", label_nifti(Grid({side, side, side}, affine), [](int id) { return id * 1.000001; }));
      const LoadedLabels loaded = read_labels(file, {.volume = ct});
      EXPECT_EQ(loaded.labels.grid(), ct);
      EXPECT_EQ(mask_of(loaded.labels, "label_1"), sampled(ct, [](int id) { return id == 1; }));
      EXPECT_EQ(mask_of(loaded.labels, "label_300"), sampled(ct, [](int id) { return id == 300; }));
      EXPECT_EQ(warnings(loaded.notes), "");
    }
  } while (std::next_permutation(order.begin(), order.end()));
}

TEST(Labels, ResamplingTakesTheNearestVoxelOnAnyGrid) {
  Random random(6);
  const Grid own = Grid::centred({10, 6, 8}, {2, 2, 2});
  const std::vector<std::string> names = {"", "left"};
  const Labels labels = Labels::from_map(Volume(own, sampled(own, [](int id) { return id; })), names);
  EXPECT_EQ(labels.structures()[0].voxel_count(), 3 * 4 * 4);
  for (int trial = 0; trial < 10; ++trial) {
    const Grid other = Grid::centred({9, 11, 7}, {1.3, 1.7, 2.9}).moved(random.pose(4));
    EXPECT_EQ(mask_of(labels.resampled(other), "left"), sampled(other, [](int id) { return id == 1; }));
  }
  EXPECT_ERROR(labels.mask("lef"), InvalidArgument, ": left, label_300");
  EXPECT_ERROR(Labels(own, {{1, "a", {{470, 11}}}}), InvalidArgument, "outside the grid");
}

TEST_F(LabelFiles, MasksInAFolderMayOverlapAndDifferInGrid) {
  const Grid ct = label_ct();
  put("masks/both.nii.gz", deflated(label_nifti(ct, [](int id) { return id > 0 ? 255 : 0; })));
  put("masks/left.nii",
      label_nifti(Grid::centred({10, 6, 8}, {-2, 2, 2}), [](int id) { return id == 1 ? 0.9 : 0.1; }));
  put("masks/none.nii", label_nifti(ct, [](int) { return 0; }));
  put("masks/statistics.json", "{}");
  const LoadedLabels loaded = read_labels(path("masks"), {put("names.csv", "7,left\n"), ct});
  EXPECT_EQ(mask_of(loaded.labels, "both"), sampled(ct, [](int id) { return id > 0; }));
  EXPECT_EQ(mask_of(loaded.labels, "left"), sampled(ct, [](int id) { return id == 1; }));
  EXPECT_EQ(loaded.labels.structures()[0].id, 7);
  EXPECT_EQ(loaded.labels.structures()[2].voxel_count(), 0);
  EXPECT_THAT(text_of(loaded.notes), HasSubstr("statistics.json"));
  EXPECT_THAT(refusal([&] { read_labels(path("masks")); }), HasSubstr("different grids"));
  put("masks/ct.nii", Nifti().bytes());
  EXPECT_THAT(refusal([&] { read_labels(path("masks"), {.volume = ct}); }),
              HasSubstr("ct.nii: it has negative"));
}

TEST_F(LabelFiles, SlicersLayersKeepTheirNamesAndOverlap) {
  const std::string header =
      "NRRD0004\ntype: uchar\ndimension: 4\nspace: left-posterior-superior\nsizes: 2 3 1 1\n"
      "space directions: none (1,0,0) (0,1,0) (0,0,1)\nkinds: list domain domain domain\nencoding: gzip\n"
      "Segment0_Name:=bone\nSegment0_LabelValue:=1\nSegment0_Layer:=0\n"
      "Segment1_Name:=tumour\nSegment1_LabelValue:=1\nSegment1_Layer:=1\n\n";
  const Labels labels =
      read_labels(put("a.seg.nrrd", header + deflated(packed<char>({1, 0, 1, 1, 0, 1})))).labels;
  EXPECT_THAT(labels.mask("bone"), ElementsAre(1, 1, 0));
  EXPECT_THAT(labels.mask("tumour"), ElementsAre(0, 1, 1));
}

TEST_F(LabelFiles, NamesComeFromAnyUsualTable) {
  const auto map = put("map.nii", label_nifti(label_ct()));
  for (const char* table :
       {"id,name\n1,left lung\n300,rib\n", "1,left lung\n300,rib",
        "label\tname\n0\tbackground\n1\tleft lung\n300.0\trib\n",
        "\xEF\xBB\xBFOrgans\r\ngroup;old;Structure;ID\r\na;5;left lung;1\r\n\r\nb;6;rib;300\r\n",
        "# ITK-SNAP\n  1  255 0 0  1 1 1  \"left lung\"\n300  0 9 0  1 1 1  \"rib\"\n",
        "1 left lung 255 0 0 255\n300 rib 0 9 0 255\n", R"({"1": "left lung", "300": "rib"})",
        R"({"labels": {"background": 0, "left lung": 1, "rib": 300}})"}) {
    const Labels labels = read_labels(map, {.names = put("names", table)}).labels;
    ASSERT_EQ(labels.structures().size(), 2) << table;
    EXPECT_EQ(labels.structures()[0].name, "left lung") << table;
    EXPECT_EQ(labels.structures()[1].name, "rib") << table;
  }
  const LoadedLabels partial = read_labels(map, {.names = put("names", "1,a\n2,absent\n")});
  EXPECT_EQ(partial.labels.structures()[1], (Structure{2, "absent", {}}));
  EXPECT_THAT(warnings(partial.notes), HasSubstr("lacks the ids 300"));
  EXPECT_THAT(refusal([&] { read_labels(map, {.names = put("names", "id,name\n1,a\n1,b\n")}); }),
              HasSubstr("names: line 3"));
}

TEST_F(LabelFiles, NumbersInNamesAndSecondIdColumns) {
  const auto map = put("map.nii", label_nifti(label_ct()));
  for (const char* table :
       {"1 Rib 1\n300 Rib 2 left\n", "1\tRib 1\n300\tRib 2 left\n", "id name\n1 Rib 1\n300 Rib 2 left\n",
        "Rib 1 1\nRib 2 left 300\n", "1 Rib 1 255 0 0 255\n300 Rib 2 left 0 9 0 255\n",
        "1 Rib 1 9 0 0\n300 Rib 2 left 0 9 0\n", "index,label,name\n1,1,Rib 1\n300,300,Rib 2 left\n",
        "index,label,name\n1,R1,Rib 1\n300,R2,Rib 2 left\n",
        "index,label,name\n0,1,Rib 1\n1,300,Rib 2 left\n"}) {
    const LoadedLabels loaded = read_labels(map, {.names = put("names", table)});
    ASSERT_EQ(loaded.labels.structures().size(), 2) << table;
    EXPECT_EQ(loaded.labels.structures()[0].name, "Rib 1") << table;
    EXPECT_EQ(loaded.labels.structures()[1].name, "Rib 2 left") << table;
    const bool disagree = std::string_view(table).find("0,1,Rib") != std::string_view::npos;
    EXPECT_EQ(warnings(loaded.notes).find("'index' and 'label'") != std::string::npos, disagree) << table;
  }
}

TEST_F(LabelFiles, RegionsUniteTheirIds) {
  const auto names =
      put("dataset.json", R"({"labels": {"background": 0, "both": [1, 300], "right": [300]}})");
  const LoadedLabels loaded = read_labels(put("map.nii", label_nifti(label_ct())), {.names = names});
  EXPECT_EQ(mask_of(loaded.labels, "both"), sampled(label_ct(), [](int id) { return id > 0; }));
  EXPECT_EQ(mask_of(loaded.labels, "right"), sampled(label_ct(), [](int id) { return id == 300; }));
  EXPECT_EQ(warnings(loaded.notes), "");
}

TEST_F(LabelFiles, NamesInTheHeaderYieldToATable) {
  const auto map = put(
      "map.nii.gz",
      deflated(nifti_with_label_table(
          R"(<Label Key="0">none</Label><Label Key="1" Red="1"><![CDATA[a<b]]></Label><Label Key="7">absent</Label>)")));
  const Labels labels = read_labels(map).labels;
  EXPECT_THAT(labels.structures(), ElementsAre(Structure{1, "a<b", {{0, 24}}}, Structure{7, "absent", {}}));
  EXPECT_EQ(labels.mask("label_1"), labels.mask("a<b"));
  EXPECT_EQ(read_labels(map, {.names = put("names", "1,mine\n")}).labels.structures().at(0).name, "mine");
}

TEST_F(LabelFiles, ChannelsAreStructures) {
  const std::vector<float> a = {0, 1, 1, 0, 0, 0, 0, 0}, b = {0, 0, 0, 0, 0, 1, 1, 1};
  const std::string planar = packed<char>(a) + packed<char>(b),
                    background = packed<char>({1, 0, 0, 1, 1, 0, 0, 0});
  const std::string mixed = packed<char>({0, 0, 1, 0, 1, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0, 1});
  const std::string soft = packed<float>({0, .9, .6, .4, 0, 0, 0, 0, .1, 0, 0, 0, 0, 1, 1, .7});
  const auto nrrd = [](const char* directions) {
    return message(
        "NRRD0004\ntype: uchar\ndimension: 4\nspace: RAS\nsizes: 2 2 2 2\nencoding: raw\nspace directions: ",
        directions, "\n\n");
  };
  const auto names = put("names", "1,a\n2,b\n");
  for (const auto& file :
       {put("a.nii", Nifti{.dim = {4, 2, 2, 2, 2}, .datatype = 2, .data = planar}.bytes()),
        put("b.nii", Nifti{.dim = {5, 2, 2, 2, 1, 3}, .datatype = 2, .data = background + planar}.bytes()),
        put("c.nii", Nifti{.dim = {4, 2, 2, 2, 2}, .datatype = 16, .data = soft}.bytes()),
        put("a.nrrd", nrrd("none (1,0,0) (0,1,0) (0,0,1)") + mixed),
        put("b.nrrd", nrrd("(1,0,0) (0,1,0) (0,0,1) none") + planar),
        put("a.mha",
            "NDims = 3\nDimSize = 2 2 2\nElementSpacing = 1 1 1\nElementNumberOfChannels = 2\nElementType = "
            "MET_UCHAR\nElementDataFile = LOCAL\n" +
                mixed),
        put("a.npy", npy("|u1", "2, 2, 2, 2", planar))}) {
    LabelOptions options{.names = names};
    if (file.extension() == ".npy") options.volume = Grid::centred({2, 2, 2}, {1, 1, 1});
    const Labels labels = read_labels(file, options).labels;
    EXPECT_EQ(labels.structures().size(), 2) << file;
    EXPECT_EQ(mask_of(labels, "a"), a) << file;
    EXPECT_EQ(mask_of(labels, "b"), b) << file;
  }
}

TEST_F(LabelFiles, ATightlyPackedMapIsExactOrRefused) {
  const Grid grid = Grid::centred({70, 60, 50}, {1, 1, 1});
  const std::string file = label_nifti(grid);
  for (const std::string& bytes : {deflated(file), deflated(file + "more"),
                                   deflated(file.substr(0, 999)) + deflated(file.substr(999))}) {
    ASSERT_LT(bytes.size(), file.size() / 100);
    EXPECT_EQ(mask_of(read_labels(put("a.nii.gz", bytes)).labels, "label_300"),
              sampled(grid, [](int id) { return id == 300; }));
    std::string damaged = bytes;
    damaged[damaged.size() - 6] ^= 1;
    EXPECT_THAT(refusal([&] { read_labels(put("a.nii.gz", damaged)); }), HasSubstr("damaged"));
    EXPECT_THAT(refusal([&] { read_labels(put("a.nii.gz", bytes.substr(0, bytes.size() - 1))); }),
                HasSubstr("cut short"));
  }
}

TEST_F(LabelFiles, LabelsThatCannotBelongAreRefused) {
  const Grid ct = label_ct();
  const auto map = put("map.nii", label_nifti(ct));
  const auto moved = [&](double x) {
    return LabelOptions{.volume = ct.moved(Pose::from_translation({x, 0, 0}))};
  };
  EXPECT_THAT(refusal([&] { read_labels(map, moved(500)); }), HasSubstr("outside the CT"));
  EXPECT_THAT(warnings(read_labels(map, moved(10)).notes), HasSubstr("label_300"));
  EXPECT_THAT(refusal([&] { read_labels(put("ct.nii", Nifti().bytes())); }), HasSubstr("is it a CT"));
  EXPECT_THAT(
      refusal([&] { read_labels(put("blurred.nii", label_nifti(ct, [](int id) { return id * 0.5; }))); }),
      HasSubstr("whole numbers"));
  const auto array =
      put("a.npy", npy("<i2", "16, 12, 20", packed<std::int16_t>(sampled(ct, [](int id) { return id; }))));
  EXPECT_THAT(refusal([&] { read_labels(array); }), HasSubstr("--volume"));
  EXPECT_EQ(read_labels(array, {.volume = ct}).labels.structures(), read_labels(map).labels.structures());
}

}  // namespace
}  // namespace drrkit::test
