#include "tests/io/fixture.hpp"

namespace drrkit::test {
namespace {

using CameraFiles = Files;

// One camera in each tool's terms: 200x100 pixels of 0.5x0.8 mm, its source 800 mm in front of the origin.
// The point (10, -20, 15) lies 780 mm from the source along the beam.
const std::vector<double> kShadow = {109.5 + 2000 * 10 / 780.0, 44.5 - 1250 * 15 / 780.0};
const std::string kOwn = R"({"width": 200, "height": 100, "sdd": 1000,
  "K": [[2000, 0, 109.5], [0, 1250, 44.5], [0, 0, 1]],
  "world_from_camera": [[1, 0, 0, 0], [0, 0, 1, -800], [0, -1, 0, 0], [0, 0, 0, 1]]})";
const std::string kMatrix = "2000 109.5 0 87600\n0 44.5 -1250 35600\n0 1 0 800\n";
const std::string kAutoscoper =
    "image size\n200,100\n\ncamera matrix\n2000,0,109.5\n0,1250,44.5\n0,0,1\n\n"
    "rotation\n1,0,0\n0,0,-1\n0,1,0\n\ntranslation\n0\n0\n800\n";

std::string edited(std::string text, const std::string& from, const std::string& to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

TEST_F(CameraFiles, EachToolsParametersGiveTheSameCamera) {
  const std::vector<std::string> texts = {
      kOwn,
      kMatrix,
      kAutoscoper,
      "[[-4000, -219, 0, -175200],\n [0, -89, 2500, -71200],\n [0, -2, 0, -1600]]",
      "\xEF\xBB\xBFMy matrix\r\n\r\n" + edited(edited(edited(kMatrix, " ", ";"), ".", ","), "\n", "\r\n"),
      R"({"intrinsic": [[2000, 0, 110], [0, 1250, 45], [0, 0, 1]], "sensor_width": 200, "sensor_height": 100,
          "camera3d_from_world": [[-1, 0, 0, 0], [0, 0, -1, 0], [0, -1, 0, 800]], "pixel_size": 0.5})",
      R"({"intrinsic": [[2000, 0, 110], [0, 1250, 45], [0, 0, 1]],
          "camera3d_from_world": [[-1, 0, 0, 7], [0, 0, -1, 0], [0, -1, 0, 800]],
          "world_from_anatomical": [[1, 0, 0, 7], [0, 1, 0, 0], [0, 0, 1, 0]]})",
      R"({"sdd": 1000, "height": 100, "width": 200, "delx": 0.5, "dely": 0.8, "x0": 5, "y0": -4,
          "rotation": [[0, 0, 0]], "translation": [[1, 802, -3]]})",
      R"({"k_inv": [[[0.0005, 0, -0.055], [0, 0.0008, -0.036], [0, 0, 1]]], "sdd": [1000], "height": 100, "width": 200,
          "rt_inv": [[[-1, 0, 0, 0], [0, 0, -1, 800], [0, -1, 0, 0], [0, 0, 0, 1]]]})",
      R"({"nrm": [0, -1, 0], "sad": 800, "sid": 1000, "dim": [200, 100], "detector-size": [100, 80],
          "image-center": [109.5, 44.5]})",
      "109.5 44.5\n2 0 0 0\n0 0 -1.25 0\n0 1e-3 0 0.8\n800\n1000\n0 1 0\nExtrinsic\n1 0 0 0\n",
      R"({"intrinsic": [[2000, 0, 109.5], [0, -1250, 44.5], [0, 0, 1]], "num-cols": 200, "num-rows": 100,
          "pixel-col-spacing": 0.5, "extrinsic": [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, -100], [0, 0, 0, 1]],
          "cam-to-pelvis-vol": [[-1, 0, 0, 0], [0, 0, -1, -700], [0, -1, 0, 0], [0, 0, 0, 1]]})",
      R"({"K": [[2000, 0, 109.5], [0, 1250, 44.5], [0, 0, 1]], "rvec": [[1.5707963267948966], [0], [0]],
          "tvec": [0, 0, 800], "dist": [0, 0, 0, 0]})"};
  const CameraOptions options{
      .volume = Grid::centred({9, 9, 9}, {1, 1, 1}, {1, 2, 3}), .size = std::array{200, 100}, .sdd = 1000};
  for (const std::string& text : texts) {
    SCOPED_TRACE(text);
    const Camera camera = import_camera(put("camera", text), options).camera;
    EXPECT_THAT(pixel_of(camera, {10, -20, 15}), is_near(kShadow, 1e-9));
    EXPECT_LT((camera.source() - Point3D{0, -800, 0}).norm(), 1e-9);
    EXPECT_NEAR(camera.pixel_height(), 0.8, 1e-12);
    EXPECT_FALSE(camera.is_mirrored());
  }
  const auto array =
      put("p.npy",
          npy("<f8", "3, 4", packed<double>({2000, 109.5, 0, 87600, 0, 44.5, -1250, 35600, 0, 1, 0, 800})));
  EXPECT_THAT(pixel_of(import_camera(array, options).camera, {10, -20, 15}), is_near(kShadow, 1e-9));
  CameraOptions ras = options;
  ras.ras = true;
  for (const std::string& text : {kMatrix, kAutoscoper, texts.back()}) {
    EXPECT_THAT(pixel_of(parse_camera(text, ras).camera, {-10, 20, 15}), is_near(kShadow, 1e-9));
  }
}

TEST_F(CameraFiles, EveryFormatRoundTrips) {
  Random random(8);
  for (int trial = 0; trial < 60; ++trial) {
    const bool mirror = trial % 2 == 1;
    // Some look straight along z, where Euler angles lose an axis.
    const Pose pose = trial < 4 ? Pose::from_axis_angle({0, 0, 1}, 40.0 * trial) : random.pose(500);
    Camera camera = Camera({201, 100, 0.5, 0.8, 1100}, pose).cropped(13, -7, 160, 91);
    if (mirror) camera = camera.mirrored();
    const Grid grid = Grid::centred({9, 9, 9}, {1, 1, 1}, pose * Point3D{5, 6, 700});
    write_camera(put("own.json", ""), camera);
    EXPECT_EQ(read_camera(path("own.json")), camera);
    for (const std::string name :
         {"deepdrr", "diffdrr", "nanodrr", "plastimatch", "xreg", "opencv", "matrix", "autoscoper"}) {
      const CameraFormat format = parse_camera_format(name);
      if (mirror && (name == "plastimatch" || name == "autoscoper")) {
        EXPECT_ERROR(format_camera(camera, format), InvalidArgument, "mirrored");
        continue;
      }
      CameraOptions options{.volume = grid};
      if (name == "matrix" || name == "autoscoper")
        options = {.volume = grid, .size = std::array{160, 91}, .pixel = std::array{0.5, 0.8}};
      const LoadedCamera back = parse_camera(format_camera(camera, format, grid), options);
      EXPECT_TRUE(back.camera.projection_matrix().isApprox(camera.projection_matrix(), 1e-12))
          << name << trial;
      EXPECT_TRUE(back.camera.intrinsics().isApprox(camera.intrinsics(), 1e-12)) << name << trial;
      EXPECT_NEAR(back.camera.sdd(), 1100, 1e-9) << name;
      EXPECT_EQ(text_of(back.notes), "read in the format " + name + "\n");
    }
  }
}

TEST_F(CameraFiles, OnlyCountsAreWrittenAsIntegers) {
  EXPECT_THAT(format_camera(parse_camera(kOwn).camera),
              AllOf(HasSubstr("\"version\": 1,"), HasSubstr("\"width\": 200,"), HasSubstr("\"sdd\": 1000.0,"),
                    HasSubstr("[2000.0, 0.0,")));
}

TEST_F(CameraFiles, WithoutADistanceTheDetectorGoesBeyondTheVolume) {
  const Grid grid = Grid::centred({100, 100, 100}, {5, 5, 5});
  const LoadedCamera loaded = parse_camera(kAutoscoper, {.volume = grid});
  EXPECT_GT(loaded.camera.sdd(), 800 + 250);
  EXPECT_THAT(pixel_of(loaded.camera, {10, -20, 15}), is_near(kShadow));
  EXPECT_THAT(warnings(loaded.notes), HasSubstr("beyond the volume"));
  EXPECT_ERROR(parse_camera(kAutoscoper), InvalidArgument, "--sdd");
  EXPECT_ERROR(parse_camera(kMatrix, {.sdd = 1000}), InvalidArgument, "--size");
}

TEST_F(CameraFiles, NoOptionOrDistortionIsSilentlyIgnored) {
  EXPECT_THAT(warnings(parse_camera(kOwn, {.ras = true}).notes), HasSubstr("--ras was ignored"));
  const std::string plastimatch = "109.5 44.5\n2 0 0 0\n0 0 -1.25 0\n0 1e-3 0 0.8\n800\n1000\n0 1 0\n";
  EXPECT_THAT(warnings(parse_camera(plastimatch, {.size = std::array{200, 100}, .ras = true}).notes),
              HasSubstr("--ras was ignored"));
  EXPECT_ERROR(parse_camera(kOwn, {.size = std::array{100, 200}}), InvalidArgument, "200x100, and --size");
  EXPECT_THAT(parse_camera(kOwn, {.size = std::array{200, 100}}).notes, IsEmpty());

  const std::string opencv = format_camera(parse_camera(kOwn).camera, CameraFormat::opencv);
  const auto with = [&](const std::string& entry) { return edited(opencv, "{", "{" + entry + ","); };
  for (const char* key : {"distortion", "distortion_coeffs", "DistCoeffs", "radial_distortion", "k1"}) {
    EXPECT_ERROR(parse_camera(with(message('"', key, "\": [-0.3]"))), InvalidArgument, "undistort");
  }
  EXPECT_THAT(
      warnings(
          parse_camera(with(R"("distortion": [0, 0], "distortion_model": "none", "distance": 9)")).notes),
      IsEmpty());
}

TEST_F(CameraFiles, WhatAutoscoperAddsIsNamed) {
  const auto with = [](const char* coefficients) {
    return parse_camera(message(kAutoscoper, "\n\nundistortion\n", coefficients), {.sdd = 1000});
  };
  EXPECT_THAT(warnings(with("-0.2,0.1,0,0,0,0,0,0\n").notes), HasSubstr("'undistortion' was left out"));
  EXPECT_EQ(warnings(with("0\n0\n0\n0\n").notes), "");
  const auto vtk = put("a.json", R"({"camera-position": [0, -800, 0], "focal-point": [0, 0, 0],})");
  EXPECT_THAT(refusal([&] { import_camera(vtk); }), AllOf(HasSubstr("VTKCam"), HasSubstr("MayaCam 2.0")));
  EXPECT_THAT(refusal([&] { read_camera(vtk); }), HasSubstr("VTKCam"));
}

TEST_F(CameraFiles, AFaultIsNamed) {
  const auto cause = [&](const std::string& from, const std::string& to) {
    return refusal([&] { read_camera(put("a.json", edited(kOwn, from, to))); });
  };
  EXPECT_THAT(cause("{", R"({"version": 2,)"), AllOf(HasSubstr("a.json"), HasSubstr("version 2")));
  EXPECT_THAT(cause("\"sdd\"", "\"distance\""), HasSubstr("'sdd' is missing"));
  EXPECT_THAT(cause("\"K\"", "\"k\""), HasSubstr("spelled 'K'"));
  EXPECT_THAT(cause("{", R"({"sdd": 5,)"), HasSubstr("'sdd' stands twice"));
  EXPECT_THAT(cause("2000", "NaN"), HasSubstr("line 2"));
  EXPECT_THAT(cause("2000", "0"), HasSubstr("singular"));
  EXPECT_THAT(cause("109.5", "109,5"), HasSubstr("rows of 'K' differ"));
  EXPECT_THAT(cause("200,", "200.5,"), HasSubstr("whole number"));
  EXPECT_THAT(cause("200,", "0,"), HasSubstr("0x100"));
  EXPECT_THAT(cause(kOwn, kAutoscoper), HasSubstr("drrkit convert camera"));
  EXPECT_EQ(read_camera(put("b.json", "\xEF\xBB\xBF" + edited(kOwn, "\n", "\r\n"))),
            parse_camera(kOwn).camera);

  EXPECT_ERROR(parse_camera(R"({"delx": 1, "x_0": 2})"), InvalidArgument, "'x_0' is none of");
  EXPECT_ERROR(parse_camera(R"({"R": [0, 0, 0], "dist": [0.1]})"), InvalidArgument, "undistort");
  EXPECT_ERROR(parse_camera(edited(kMatrix, "-1250", "x")), InvalidArgument, "line 2");
  EXPECT_ERROR(format_camera(parse_camera(kOwn).camera, CameraFormat::diffdrr), InvalidArgument, "--volume");
}

}  // namespace
}  // namespace drrkit::test
