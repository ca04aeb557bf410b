#include <cmath>
#include <limits>

#include "drrkit/concurrent_load.hpp"
#include "drrkit/io/file_kind.hpp"
#include "tests/io/fixture.hpp"

namespace drrkit::test {
namespace {

using VolumeFiles = Files;

/// Where the samples' default volume lies, in LPS.
const std::vector<double> kSampleAffine = {-2, 0, 0, -10, 0, -3, 0, -20, 0, 0, 4, 30};

void expect_sample(const std::filesystem::path& path) {
  SCOPED_TRACE(path);
  const LoadedVolume loaded = read_volume(path);
  EXPECT_THAT(loaded.volume.grid().size(), ElementsAre(4, 3, 2));
  EXPECT_THAT(affine_of(loaded.volume.grid()), is_near(kSampleAffine));
  EXPECT_EQ(voxels_of(loaded.volume), ramp());
  EXPECT_EQ(warnings(loaded.notes), "");
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

TEST_F(VolumeFiles, EveryWayOfStoringANiftiGivesOneVolume) {
  const std::string plain = Nifti().bytes();
  expect_sample(put("plain.nii", plain));
  expect_sample(put("UPPER.NII.GZ", deflated(plain)));
  expect_sample(put("not compressed.nii.gz", plain));
  expect_sample(put("compressed.nii", deflated(plain)));
  expect_sample(put("no extension", plain));
  expect_sample(put("members.nii.gz", deflated(plain.substr(0, 370)) + deflated(plain.substr(370))));
  expect_sample(put("4d.nii", Nifti{.dim = {5, 4, 3, 2, 1, 1}}.bytes()));
  expect_sample(put("qform.nii", Nifti{.srow = {}, .quatern = {0, 0, 0, 10, 20, 30}}.bytes()));
  expect_sample(put("both.nii", Nifti{.quatern = {0, 0, 0, 10, 20, 30}}.bytes()));
  expect_sample(put("double.nii", Nifti{.datatype = 64, .data = packed<double>(ramp())}.bytes()));
  expect_sample(put("long.nii", Nifti{.datatype = 1024, .data = packed<std::int64_t>(ramp())}.bytes()));
  expect_sample(put("nan slope.nii", Nifti{.scale = {NAN, NAN}}.bytes()));
  expect_sample(
      put("metres.nii",
          Nifti{.srow = {.002, 0, 0, .01, 0, .003, 0, .02, 0, 0, .004, .03}, .units = 1 + 8}.bytes()));
  for (const int version : {1, 2}) {
    const std::string big = packed<std::int16_t>(ramp(), true);
    expect_sample(put("big.nii", Nifti{.data = big, .version = version, .big_endian = true}.bytes()));
    put("pair.img", packed<std::int16_t>(ramp()));
    expect_sample(put("pair.hdr", Nifti{.version = version, .paired = true}.bytes()));
  }
  std::vector<float> stored = ramp();
  for (float& value : stored) value = (value + 1024) * 2;
  expect_sample(
      put("scaled.nii",
          Nifti{.datatype = 512, .data = packed<std::uint16_t>(stored), .scale = {0.5, -1024}}.bytes()));
}

TEST_F(VolumeFiles, LargeCompressedFilesOfEveryWidthAreExact) {
  const std::vector<float> values = ramp(100 * 50 * 60);
  std::vector<float> doubled = values;
  for (float& value : doubled) value *= 2;
  for (const auto& [datatype, data] : {std::pair(4, packed<std::int16_t>(values)),
                                       {16, packed<float>(values)},
                                       {64, packed<double>(values)}}) {
    const std::string file =
        Nifti{.dim = {3, 100, 50, 60}, .datatype = datatype, .data = data, .scale = {2, 0}}.bytes();
    for (const std::string& bytes : {deflated(file), deflated(file + "more"),
                                     deflated(file.substr(0, 999)) + deflated(file.substr(999))}) {
      EXPECT_EQ(voxels_of(read_volume(put("a.nii.gz", bytes)).volume), doubled);
      std::string damaged = bytes;
      damaged[damaged.size() - 6] ^= 1;
      EXPECT_THAT(refusal([&] { read_volume(put("a.nii.gz", damaged)); }), HasSubstr("damaged"));
      EXPECT_THAT(refusal([&] { read_volume(put("a.nii.gz", bytes.substr(0, bytes.size() - 1))); }),
                  HasSubstr("cut short"));
    }
  }
}

TEST_F(VolumeFiles, AConcurrentLoadTakesADroppedVolumesMemoryAndNoneOfItsValues) {
  const auto file_of = [](int slices, const std::vector<float>& values) {
    return Nifti{.dim = {3, 128, 128, 1.0 * slices}, .data = packed<std::int16_t>(values)}.bytes();
  };
  const std::vector<float> first(std::size_t{128} * 128 * 80, -777), second = ramp(128 * 128 * 70);
  const auto dropped = put("first.nii", file_of(80, first));
  const ConcurrentLoad load;
  const Volume kept = read_volume(dropped).volume;
  for (const std::string& bytes : {file_of(70, second), deflated(file_of(70, second))}) {
    std::optional<Volume> volume = read_volume(dropped).volume;
    const float* memory = volume->voxels().data();
    volume.reset();
    volume = read_volume(put("second.nii", bytes)).volume;
    EXPECT_EQ(volume->voxels().data(), memory);
    EXPECT_EQ(voxels_of(*volume), second);
  }
  EXPECT_EQ(voxels_of(kept), first);
}

TEST_F(VolumeFiles, AnSformIsKeptAsItIs) {
  for (const double shear : {1e-3, 1.5}) {
    const auto file = put("a.nii", Nifti{.srow = {2, shear, 0, 10, 0, 3, shear, 20, 0, 0, 4, 30}}.bytes());
    EXPECT_THAT(affine_of(read_volume(file).volume.grid()),
                is_near({-2, -shear, 0, -10, 0, -3, -shear, -20, 0, 0, 4, 30}));
  }
}

TEST_F(VolumeFiles, AQformTurnsAndReflects) {
  // A quarter turn about z takes i to A and j to L; qfac reverses k.
  const Nifti file{.pixdim = {-1, 2, 3, 4}, .srow = {}, .quatern = {0, 0, std::sqrt(0.5), 1, 2, 3}};
  EXPECT_THAT(affine_of(read_volume(put("a.nii", file.bytes())).volume.grid()),
              is_near({0, 3, 0, -1, -2, 0, 0, -2, 0, 0, -4, 3}));
}

TEST_F(VolumeFiles, DoubtAboutOrientationIsAWarning) {
  const LoadedVolume both = read_volume(put("a.nii", Nifti{.quatern = {0, 1, 0, 10, 20, 30}}.bytes()));
  EXPECT_THAT(affine_of(both.volume.grid()), is_near(kSampleAffine));
  EXPECT_THAT(warnings(both.notes), HasSubstr("sform and qform disagree"));
  const LoadedVolume neither = read_volume(put("b.nii", Nifti{.srow = {}}.bytes()));
  EXPECT_THAT(affine_of(neither.volume.grid()), is_near({2, 0, 0, 0, 0, 3, 0, 0, 0, 0, 4, 0}));
  EXPECT_THAT(warnings(neither.notes), HasSubstr("left and right"));
  EXPECT_THAT(warnings(read_volume(put("c.nii", Nifti{.units = 1}.bytes())).notes),
              HasSubstr("unit of length"));
}

TEST_F(VolumeFiles, EveryWayOfStoringAnNrrdOrMetaImageGivesOneVolume) {
  const std::string values = packed<std::int16_t>(ramp());
  const std::string big = packed<std::int16_t>(ramp(), true);
  std::string text;
  for (const float value : ramp()) text += message(value, '\n');
  put("data.raw", "skip" + values);
  put("data.gz", deflated(values));
  expect_sample(put("a.nrrd", nrrd_header() + values));
  expect_sample(put("GZIP.NRRD", nrrd_header("gzip") + deflated(values)));
  expect_sample(put("text.nrrd", nrrd_header("ascii") + text));
  expect_sample(put("big.nrrd", replaced(nrrd_header(), "little", "big") + big));
  expect_sample(put("double.nrrd", replaced(nrrd_header(), "short", "double") + packed<double>(ramp())));
  expect_sample(put("skip.nhdr", nrrd_header("raw", "byte skip: 4\ndata file: data.raw")));
  expect_sample(put("end.nhdr", nrrd_header("raw", "byte skip: -1\ndata file: data.raw")));
  expect_sample(put("gz.nhdr", nrrd_header("gz", "data file: data.gz")));
  const std::string in_cm =
      replaced(nrrd_header("raw", "space units: \"cm\" \"cm\" \"cm\"\n"), "(10,20,30)", "(1,2,3)");
  expect_sample(
      put("cm.nrrd", replaced(in_cm, "(2,0,0) (0,3,0) (0,0,4)", "(.2,0,0) (0,.3,0) (0,0,.4)") + values));

  expect_sample(put("a.mha", metaimage_header() + values));
  expect_sample(
      put("ZLIB.MHA", metaimage_header("CompressedData = True\n") + deflated(values, Wrapper::zlib)));
  expect_sample(put("big.mha", metaimage_header("BinaryDataByteOrderMSB = True\n") + big));
  expect_sample(
      put("long.mha", replaced(metaimage_header(), "SHORT", "LONG") + packed<std::int32_t>(ramp())));
  expect_sample(put("skip.mhd", metaimage_header("HeaderSize = 4\n", "data.raw")));
  expect_sample(put("end.mhd", metaimage_header("HeaderSize = -1\n", "data.raw")));
  EXPECT_THAT(refusal([&] { read_volume(put("lost.mhd", metaimage_header("", "lost.raw"))); }),
              HasSubstr("lost.raw"));
}

TEST_F(VolumeFiles, AnNrrdInAnyNamedSpaceLiesInTheRightPlace) {
  const std::string values = packed<std::int16_t>(ramp());
  for (const auto& [space, x, y] : {std::tuple("right-anterior-superior", 1, 1),
                                    {"RAS", 1, 1},
                                    {"left-anterior-superior", -1, 1},
                                    {"LAS", -1, 1},
                                    {"left-posterior-superior", -1, -1},
                                    {"lps", -1, -1}}) {
    const auto header = [&, sx = x, sy = y](const std::string& name, const char* time, const char* size,
                                            const char* step) {
      return message("NRRD0004\ntype: short\ndimension: ", *size != 0 ? 4 : 3, "\nspace: ", name,
                     "\nsizes: 4 3 2", size, "\nspace directions: (", 2 * sx, ",0,0", time, ") (0,", 3 * sy,
                     ",0", time, ") (0,0,4", time, ")", step, "\nspace origin: (", 10 * sx, ',', 20 * sy,
                     ",30", time, ")\nendian: little\nencoding: raw\n\n");
    };
    const std::string with_time = space + std::string(std::strlen(space) == 3 ? "T" : "-time");
    expect_sample(put("a.nrrd", header(space, "", "", "") + values));
    expect_sample(put("b.nrrd", header(with_time, ",0", "", "") + values));
    expect_sample(put("c.nrrd", header(with_time, ",0", " 1", " (0,0,0,1)") + values));
    const auto series =
        put("d.nrrd", header(with_time, ",0", " 2", " (0,0,0,1)").append(values).append(values));
    EXPECT_THAT(refusal([&] { read_volume(series); }), HasSubstr("2 volumes"));
  }
  const auto unnamed =
      put("e.nrrd", replaced(nrrd_header(), "right-anterior-superior", "scanner-xyz") + values);
  EXPECT_THAT(warnings(read_volume(unnamed).notes), HasSubstr("no patient space"));
}

TEST_F(VolumeFiles, SoundHeadersAreNotCalledDamaged) {
  const std::string commented = "# by hand\n" + metaimage_header("// ElementSpacing = 1 1 1\n% more\n");
  expect_sample(put("a.mha", replaced(commented, "2 3 4", "2 3 4 # mm") + packed<std::int16_t>(ramp())));
  EXPECT_THAT(refusal([&] { read_volume(put("a.nrrd", nrrd_header("bzip2") + "BZh9")); }),
              AllOf(HasSubstr("bzip2"), HasSubstr("gzip"), Not(HasSubstr("damaged"))));
}

TEST_F(VolumeFiles, ImplausibleValuesLoadWithAWarningUntilDeclared) {
  std::vector<float> masked(1000, 0);
  masked[555] = 900;
  masked[556] = -40;
  const auto file = put("a.nii", Nifti{.dim = {3, 10, 10, 10}, .data = packed<std::int16_t>(masked)}.bytes());
  EXPECT_THAT(warnings(read_volume(file).notes), AllOf(HasSubstr("fill with -1000"), HasSubstr("--unit hu")));
  EXPECT_EQ(warnings(read_volume(file, {.unit = Unit::hounsfield}).notes), "");
}

TEST_F(VolumeFiles, NrrdAndMetaImageMayShear) {
  const std::string values = packed<std::int16_t>(ramp());
  const std::vector<double> sheared = {-2, 0, 0, -10, 0, -3, -2.4, -20, 0, 0, 3.2, 30};
  const auto nrrd = put("a.nrrd", replaced(nrrd_header(), "(0,0,4)", "(0,2.4,3.2)") + values);
  const auto meta = put("a.mha", replaced(metaimage_header(), "0 0 1\n", "0 -0.6 0.8\n") + values);
  EXPECT_THAT(affine_of(read_volume(nrrd).volume.grid()), is_near(sheared));
  EXPECT_THAT(affine_of(read_volume(meta).volume.grid()), is_near(sheared));
}

TEST_F(VolumeFiles, StacksAndArraysNeedASpacing) {
  const std::vector<float> values = ramp();
  const std::string shorts = packed<std::int16_t>(values);
  std::vector<float> by_columns(24);
  for (int n = 0; n < 24; ++n) by_columns[(n % 4 * 3 + n / 4 % 3) * 2 + n / 12] = values[n];
  put("slices/s9.tif", Tiff{.pages = 1, .data = shorts.substr(0, 24)}.bytes());
  put("slices/s10.tif", Tiff{.pages = 1, .data = shorts.substr(24)}.bytes());
  for (const auto& file :
       {put("a.tif", Tiff().bytes()), put("lzw.tiff", Tiff{.compression = 5, .mode = "wb8"}.bytes()),
        path("slices"), put("a.npy", npy("<i2", "2, 3, 4", shorts)),
        put("b.npy", npy(">f8", "1, 1, 2, 3, 4", packed<double>(values, true))),
        put("c.npy", npy("<f4", "2, 3, 4", packed<float>(by_columns), true)),
        put("a.mha", replaced(metaimage_header(), "ElementSpacing = 2 3 4\n", "") + shorts)}) {
    SCOPED_TRACE(file);
    EXPECT_THAT(refusal([&] { read_volume(file); }), HasSubstr("--spacing"));
    const Volume volume = read_volume(file, {.spacing = Vector3D{1, -2, 3}}).volume;
    EXPECT_THAT(affine_of(volume.grid()), is_near({1, 0, 0, 0, 0, -2, 0, 0, 0, 0, 3, 0}));
    EXPECT_EQ(voxels_of(volume), values);
    EXPECT_EQ(guess_file_kind(file), FileKind::volume);
  }
  const Tiff tiles{.width = 37, .height = 21, .tiled = true, .data = packed<std::int16_t>(ramp(37 * 21 * 2))};
  EXPECT_EQ(voxels_of(read_volume(put("tiles.tif", tiles.bytes()), {.inspect = true}).volume),
            ramp(37 * 21 * 2));
  put("slices/s12.tif", read_bytes(path("slices/s10.tif")));
  EXPECT_THAT(refusal([&] { read_volume(path("slices")); }), HasSubstr("s10.tif and s12.tif"));
}

TEST_F(VolumeFiles, ValuesThatCannotBeHuAreRefusedUntilDeclared) {
  for (const auto& [low, high] : {std::pair(0.0F, 1.0F), {0, 255}, {24, 4095}, {-1, 1}, {-2.5, 9}}) {
    std::vector<float> values(24, low);
    values[5] = high;
    const auto file = put("a.nii", Nifti{.datatype = 16, .data = packed<float>(values)}.bytes());
    EXPECT_THAT(refusal([&] { read_volume(file); }), AllOf(HasSubstr("cannot be HU"), HasSubstr("--unit")));
    EXPECT_THAT(warnings(read_volume(file, {.inspect = true}).notes), HasSubstr("cannot be HU"));
    EXPECT_EQ(read_volume(file, {.unit = Unit::density}).volume.unit(), Unit::density);
    EXPECT_EQ(read_volume(file, {.unit = Unit::hounsfield}).volume.max(), high);
    EXPECT_EQ(read_volume(file, {.rescale = std::array{2.0, -1024.0}}).volume.max(), 2 * high - 1024);
  }
  EXPECT_THAT(warnings(read_volume(put("b.nii", Nifti().bytes()), {.unit = Unit::attenuation}).notes),
              HasSubstr("--unit"));
}

TEST_F(VolumeFiles, NanIsRefusedUntilReplaced) {
  std::vector<float> values = ramp();
  values[3] = NAN;
  values[7] = INFINITY;
  const auto file = put("a.nii", Nifti{.datatype = 16, .data = packed<float>(values)}.bytes());
  EXPECT_THAT(refusal([&] { read_volume(file); }),
              AllOf(HasSubstr("2 of its voxels are NaN"), HasSubstr("--replace-nan")));
  values[3] = values[7] = -1000;
  EXPECT_EQ(voxels_of(read_volume(file, {.replace_nan = -1000}).volume), values);
}

TEST_F(VolumeFiles, AbsurdSizesAreRefusedBeforeAllocating) {
  const auto cause = [&](const std::string& name, const std::string& bytes) {
    return refusal([&] { read_volume(put(name, bytes), {.inspect = true}); });
  };
  const auto past_limit = HasSubstr("at most 4294967296 voxels");
  EXPECT_THAT(cause("a.nii", Nifti{.dim = {3, 1e5, 1e5, 1e5}, .version = 2}.bytes()), past_limit);
  EXPECT_THAT(cause("b.nii", Nifti{.dim = {3, 3e4, 3e4, 3e4}}.bytes()), past_limit);
  EXPECT_THAT(cause("c.nii", Nifti{.dim = {3, 4, -3, 2}}.bytes()), past_limit);
  EXPECT_THAT(cause("a.nrrd", replaced(nrrd_header(), "4 3 2", "100000 100000 100000")), past_limit);
  EXPECT_THAT(cause("a.mha", replaced(metaimage_header(), "4 3 2", "100000 100000 100000")), past_limit);
  EXPECT_THAT(cause("a.npy", npy("<f4", "100000, 100000, 100000", "")), past_limit);
  // Within the limits, and far more than the file could hold.
  const std::string claim = Nifti{.dim = {3, 1500, 1500, 1500}}.bytes();
  EXPECT_THAT(cause("d.nii", claim), HasSubstr("cut short"));
  EXPECT_THAT(cause("d.nii.gz", deflated(claim)), HasSubstr("cannot hold"));
}

TEST_F(VolumeFiles, WhatIsNoVolumeIsRefusedByName) {
  const auto cause = [&](const std::filesystem::path& file) {
    std::string text = refusal([&] { read_volume(file); });
    EXPECT_THAT(text, HasSubstr(file.string()));
    return text;
  };
  EXPECT_THAT(cause(path("absent.nii")), HasSubstr("No such file"));
  EXPECT_THAT(cause(put("empty.nii", "")), HasSubstr("empty"));
  EXPECT_THAT(cause(put("ct.zip", "PK")), HasSubstr("unpack"));
  EXPECT_THAT(cause(put("notes/a.txt", "text").parent_path()), HasSubstr("no DICOM series"));
  EXPECT_THAT(cause(put("time.nii", Nifti{.dim = {4, 4, 3, 1, 2}}.bytes())), HasSubstr("2 volumes"));
  EXPECT_THAT(cause(put("rgb.nii", Nifti{.datatype = 128}.bytes())), HasSubstr("datatype 128"));
  EXPECT_THAT(cause(put("flat.nii", Nifti{.srow = std::vector(12, 1.0)}.bytes())), HasSubstr("singular"));
  EXPECT_THAT(cause(put("old.hdr", replaced(Nifti().bytes(), "n+1", "   "))), HasSubstr("Analyze"));
  std::string flipped = deflated(Nifti().bytes());
  flipped[flipped.size() - 6] ^= 1;
  EXPECT_THAT(cause(put("checksum.nii.gz", flipped)), HasSubstr("damaged"));
}

TEST_F(VolumeFiles, WrittenVolumesReadBack) {
  Random random(4);
  create_directories(path(""));
  for (int trial = 0; trial < 20; ++trial) {
    Eigen::Matrix4d affine =
        random.pose(300).matrix() * Eigen::Vector4d(0.5, trial % 2 == 0 ? 1 : -1, 3, 1).asDiagonal();
    if (trial % 3 == 0) affine.col(2) += affine.col(1);
    std::vector<float> values = ramp();
    if (trial % 4 == 0) values[1] = 0.25;
    const Volume volume(Grid({4, 3, 2}, affine), values, trial == 5 ? Unit::density : Unit::hounsfield);
    const auto file = path(trial < 10 ? "a.nii" : "a.nii.gz");
    write_volume(file, volume);
    const LoadedVolume back = read_volume(file);
    EXPECT_EQ(voxels_of(back.volume), values);
    EXPECT_EQ(back.volume.unit(), volume.unit());
    EXPECT_THAT(affine_of(back.volume.grid()), is_near(affine_of(volume.grid()), 1e-4));
    EXPECT_THAT(warnings(back.notes), Not(HasSubstr("qform")));
    EXPECT_ERROR(write_volume(path("a.nrrd"), volume), FileError, ".nii.gz");
  }
}

}  // namespace
}  // namespace drrkit::test
