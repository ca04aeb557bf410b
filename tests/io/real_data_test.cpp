// Files from scanners and public data sets. Each test skips where they are absent.
#include <numeric>

#include "drrkit/io/label_file.hpp"
#include "tests/io/fixture.hpp"

namespace drrkit::test {
namespace {

using RealData = Files;

double sum_of(const Volume& volume) {
  return std::accumulate(volume.voxels().begin(), volume.voxels().end(), 0.0);
}

struct Organ {
  double mean_hu = 0;
  double mean_x = 0;
};

Organ measure(const Volume& ct, const Labels& labels, const std::string& name) {
  const Structure& structure = *std::ranges::find(labels.structures(), name, &Structure::name);
  const auto count = static_cast<double>(structure.voxel_count());
  Organ organ;
  for (const auto& [start, length] : structure.runs) {
    for (const float value : ct.voxels().subspan(start, length)) organ.mean_hu += value / count;
    organ.mean_x += ct.grid().to_world({static_cast<double>(start % ct.grid().size()[0]), 0, 0}).x *
                    static_cast<double>(length) / count;
  }
  return organ;
}

double mean_of(const Image& image, int row, int column) {
  double sum = 0;
  for (int n = 0; n < 400; ++n) sum += image.at(row + n / 20, column + n % 20);
  return sum / 400;
}

TEST_F(RealData, NiftiForms) {
  const auto folder = shared_data("data/formats/nifti");
  SKIP_UNLESS_EXISTS(folder);
  const std::vector<double> a = {-3, 0, 0, 50, 0, -3, 0, -20, 0, 0, 3, 90};
  for (const auto& [name, affine] : {std::pair("qform_only", a),
                                     {"sform_only", a},
                                     {"disagree_s2", {3, 0, 0, -70, 0, -3, 0, -20, 0, 0, 3, 90}},
                                     {"sform_shear", {-3, 0, 0, 50, 0, -3, -1, -20, 0, 0, 3, 90}}}) {
    const LoadedVolume loaded = read_volume(folder / message(name, ".nii.gz"));
    EXPECT_THAT(affine_of(loaded.volume.grid()), is_near(affine)) << name;
    EXPECT_EQ(sum_of(loaded.volume), 459625);
    EXPECT_EQ(warnings(loaded.notes).empty(), name[0] != 'd');
  }
}

TEST_F(RealData, EnhancedCt) {
  SKIP_UNLESS_EXISTS(shared_data("data/formats/enhanced_ct.dcm"));
  const Volume ct = read_volume(shared_data("data/formats/enhanced_ct.dcm")).volume;
  EXPECT_THAT(ct.grid().size(), ElementsAre(512, 512, 2));
  EXPECT_EQ(ct.min(), -1024);
  EXPECT_EQ(ct.max(), 172);
  EXPECT_EQ(sum_of(ct), -337621504);
}

TEST_F(RealData, TiltedHeadSpansItsSlicesPositions) {
  SKIP_UNLESS_EXISTS(shared_data("data/formats/head_tilted_uneven"));
  const LoadedVolume head = read_volume(shared_data("data/formats/head_tilted_uneven"));
  const Grid& grid = head.volume.grid();
  EXPECT_LT((grid.to_world({0, 0, 0}) - Point3D{-125, -123.5404569, 5.8360586}).norm(), 1e-6);
  EXPECT_LT((grid.to_world({0, 0, grid.size()[2] - 1.0}) - Point3D{-125, -123.5404569, 157.7760586}).norm(),
            1e-6);
  EXPECT_THAT(text_of(head.notes),
              AllOf(HasSubstr("18.5 degrees"), HasSubstr("resampled"), Not(HasSubstr("QMNx85"))));
}

TEST_F(RealData, FlippedLabelsLieOnTheirOrgans) {
  SKIP_UNLESS_EXISTS(shared_data("data/ct/chest.nii.gz"));
  const Volume chest = read_volume(shared_data("data/ct/chest.nii.gz")).volume;
  const Labels labels = read_labels(shared_data("data/ct/chest_labels.nii.gz"),
                                    {shared_data("data/ct/chest_labels.csv"), chest.grid()})
                            .labels;
  EXPECT_LT(measure(chest, labels, "trachea").mean_hu, -800);
  EXPECT_GT(measure(chest, labels, "vertebrae_T8").mean_hu, 150);
  EXPECT_GT(measure(chest, labels, "spleen").mean_x, measure(chest, labels, "liver").mean_x + 100);
}

TEST_F(RealData, Jpeg2000SeriesMatchesItsLabels) {
  SKIP_UNLESS_EXISTS(shared_data("data/formats/abdomen_jpeg2000"));
  const Volume ct = read_volume(shared_data("data/formats/abdomen_jpeg2000")).volume;
  EXPECT_THAT(ct.grid().size(), ElementsAre(512, 512, 20));
  const Labels labels = read_labels(shared_data("data/formats/abdomen_jpeg2000_labels.nii.gz"),
                                    {shared_data("data/ct/abdomen_3mm_labels.csv"), ct.grid()})
                            .labels;
  EXPECT_NEAR(measure(ct, labels, "liver").mean_hu, 90, 50);
  EXPECT_GT(measure(ct, labels, "spleen").mean_x, measure(ct, labels, "liver").mean_x + 100);
}

TEST_F(RealData, BoneAttenuatesMoreThanAirInEachXray) {
  const auto folder = shared_data("data/xray");
  SKIP_UNLESS_EXISTS(folder);
  const Image chest = read_xray(folder / "chest_cr_monochrome1.dcm").image;
  EXPECT_GT(mean_of(chest, 1200, 950), mean_of(chest, 700, 500) + 1);  // the heart, and a lung
  const Image leg = read_xray(folder / "cr_monochrome1.dcm").image;
  EXPECT_GT(mean_of(leg, 1500, 880), mean_of(leg, 1200, 550) + 1);
  const Image wrist = read_xray(folder / "wrist_biplane/cam01/xr_rad_uln_cam01_UND.0002.tif").image;
  EXPECT_GT(mean_of(wrist, 1050, 1050), mean_of(wrist, 800, 550) + 1);

  EXPECT_THAT(refusal([&] { import_camera(folder / "chest_cr_monochrome1.dcm"); }), HasSubstr("--pixel"));
  EXPECT_EQ(import_camera(folder / "chest_cr_monochrome1.dcm", {.pixel = std::array{0.2, 0.2}}).camera.sdd(),
            1996);
}

TEST_F(RealData, BiplaneCamerasLookAtOnePlace) {
  const auto folder = shared_data("data/xray/wrist_biplane");
  SKIP_UNLESS_EXISTS(folder);
  std::array<Point3D, 2> sources;
  std::array<Vector3D, 2> beams;
  for (const int n : {0, 1}) {
    const Camera camera =
        import_camera(folder / message("xr_calib_wrist_cam0", n + 1, ".txt"), {.sdd = 1500}).camera;
    EXPECT_EQ(camera.width(), 1760);
    sources[n] = camera.source();
    beams[n] = camera.back_project({879.5, 879.5}) - sources[n];
  }
  // The fields are over 250 mm wide there.
  EXPECT_LT(std::abs((sources[1] - sources[0]).dot(beams[0].cross(beams[1]).normalized())), 25);

  const auto radius = folder / "Models/rad_dcm_cropped.tif";
  VolumeOptions options{.spacing = Vector3D{0.39625, 0.39625, 0.625}};
  EXPECT_THAT(refusal([&] { read_volume(radius, options); }), HasSubstr("from 0 to 4095"));
  options.rescale = {1, -1024};
  EXPECT_THAT(read_volume(radius, options).volume.grid().size(), ElementsAre(68, 86, 128));
}

}  // namespace
}  // namespace drrkit::test
