#include "tests/io/samples/corpus.hpp"

#include "tests/io/samples/arrays.hpp"
#include "tests/io/samples/dicom.hpp"
#include "tests/io/samples/meshes.hpp"
#include "tests/io/samples/pictures.hpp"

namespace drrkit::test {
namespace {

void add_arrays(std::vector<Sample>& samples) {
  const std::string values = packed<std::int16_t>(ramp());
  const std::string pixels = packed<std::uint16_t, int>({9, 200, 3000, 40, 500, 6}, true);
  const std::string segments = "Segment0_Name:=a\nSegment0_LabelValue:=1\nSegment0_Layer:=0\n";
  samples.insert(
      samples.end(),
      {{"nifti", "a.nii", Nifti{.quatern = {0, 0, 0, 10, 20, 30}}.bytes()},
       {"nifti", "b.nii", Nifti{.scale = {2, 1}, .version = 2}.bytes()},
       {"nifti", "a.nii.gz", deflated(Nifti().bytes())},
       {"nifti", "c.nii", nifti_with_label_table(R"(<Label Key="1">a</Label>)")},
       {"nifti", "d.nii",
        Nifti{.dim = {4, 2, 2, 1, 2}, .datatype = 2, .data = packed<char>({1, 0, 0, 1, 0, 1, 1, 0})}.bytes()},
       {"nrrd", "a.nrrd", nrrd_header() + values},
       {"nrrd", "b.nrrd", nrrd_header("gzip", "space units: \"cm\" \"cm\" \"cm\"\n") + deflated(values)},
       {"nrrd", "c.nrrd", nrrd_header("raw", segments) + packed<std::int16_t>(std::vector(24, 1))},
       {"metaimage", "field.mha",
        metaimage_header("ElementNumberOfChannels = 3\n") + packed<std::int16_t>(ramp(72))},
       {"metaimage", "a.mha", metaimage_header() + values},
       {"metaimage", "b.mha", metaimage_header("CompressedData = True\n") + deflated(values, Wrapper::zlib)},
       {"npy", "a.npy", npy("<i2", "2, 3, 4", values)},
       {"npy", "b.npy", npy("<f4", "3, 4", packed<float>(ramp(12)), true)},
       {"tiff", "a.tif", Tiff().bytes()},
       {"tiff", "b.tif",
        Tiff{.compression = 5,
             .tiled = true,
             .mode = "w8",
             .description = "ImageJ=1\nimages=2\nunit=cm\nspacing=2\nc0=-5"}
            .bytes()},
       {"png", "a.png", png(3, 2, 16, pixels)}});
}

void add_dicom(std::vector<Sample>& samples) {
  for (const char* syntax :
       {kImplicit, kExplicit, kDeflated, kBigEndian, kRle, kJpegLossless, kJpegLs, kJpeg2000}) {
    Dicom file = enhanced_ct({ct_slice(0), ct_slice(2), ct_slice(3)}).words(0x00280120, {500});
    file.syntax = syntax;
    samples.push_back(
        {syntax[0] != 0 && syntax[1] >= '4' ? "codecs" : "dicom", "ct" + file.syntax + ".dcm", file.bytes()});
  }
  std::vector<float> pixels = ramp(48);
  for (float& pixel : pixels) pixel = static_cast<float>(static_cast<int>(pixel + 1000) % 256);
  for (const char* syntax : {kExplicit, kJpegBaseline, kJpegExtended}) {
    Dicom file = xray("XA", pixels).decimals(0x00181164, {0.2, 0.3}).decimals(0x00181110, {1000});
    file.decimals(0x00181510, {30})
        .decimals(0x00181520, {2})
        .text(0x00200020, "LP\\F")
        .text(0x00281040, "LOG");
    file.sequence(0x00283000, {Dicom().words(0x00283002, {3, 0, 16}).words(0x00283006, {1, 10, 100})});
    file.syntax = syntax;
    if (file.syntax == kJpegBaseline) file.allocated = file.stored = 8;
    samples.push_back(
        {file.syntax == kExplicit ? "dicom" : "codecs", "xa" + file.syntax + ".dcm", file.bytes()});
  }
}

void add_dicom_kinds(std::vector<Sample>& samples) {
  std::vector<float> greys(144);
  for (std::size_t i = 0; i < greys.size(); ++i) greys[i] = static_cast<float>(i / 3 * 37 % 256);
  for (const char* syntax : {kExplicit, kRle, kJpegBaseline, kJpegLossless, kJpegLs, kJpeg2000}) {
    Dicom file = xray("XA", greys).text(0x00280004, "RGB");
    file.allocated = file.stored = 8;
    file.samples = 3;
    file.syntax = syntax;
    samples.push_back(
        {file.syntax == kExplicit ? "dicom" : "codecs", "rgb" + file.syntax + ".dcm", file.bytes()});
  }
  Dicom htj2k = ct_slice(0);
  htj2k.syntax = kHtj2k;
  Dicom cone_beam = ct_slice(0).decimals(0x00180088, {2}).text(0x00281054, "HU", "LO");
  cone_beam.frames.push_back(cone_beam.frames[0]);
  cone_beam.excess = std::string(24, '\0');
  greys.resize(48);
  Dicom column = xray("DX", greys)
                     .text(0x00280004, "PALETTE COLOR")
                     .decimals(0x00181164, {1, 1})
                     .decimals(0x00181110, {900});
  column.decimals(0x00181111, {850})
      .decimals(0x00181450, {10})
      .sequence(0x00540220, {Dicom().text(0x00080100, "R-10206", "SH")});
  for (const std::uint32_t c : {1, 2, 3})
    column.words(0x00281100 + c, {2, 99, 8}).words(0x00281200 + c, {0xF010}, "OW");
  Dicom portal = rt_image(greys)
                     .decimals(0x3002000D, {1, 2, -1000})
                     .decimals(0x30020010, {1, 0, 0, 0, -1, 0})
                     .words(0x00280120, {0});
  const std::vector<float> mask = {0, 1, 1, 0, 0, 1, 1, 1, 0, 0, 0, 0, 1, 1, 1};
  const std::vector<SegmentFrame> frames = {
      {1, {-14, -24, 30}, mask}, {2, {-14, -24, 34}, mask}, {1, {-13, -24, 32}, mask}};
  const Dicom contours = structure_set(
      {{contour({-18, -28, 30, -8, -28, 30, -8, -18, 30, -18, -18, 30}),
        contour({-15, -25, 30, -11, -25, 30, -13, -21, 30})},
       {contour({-18, -28, 31, -8, -28, 35, -8, -18, 35}, "CLOSEDPLANAR_XOR"), contour({1, 2, 3}, "POINT")}});
  samples.insert(samples.end(), {{"codecs", "htj2k.dcm", htj2k.bytes()},
                                 {"dicom", "cone_beam.dcm", cone_beam.bytes()},
                                 {"dicom", "column.dcm", column.bytes()},
                                 {"dicom", "portal.dcm", portal.bytes()},
                                 {"dicom_labels", "binary.dcm", segmentation("BINARY", frames).bytes()},
                                 {"dicom_labels", "map.dcm", segmentation("LABELMAP", frames).bytes()},
                                 {"dicom_labels", "contours.dcm", contours.bytes()}});
}

std::string tetrahedron_stl() {
  std::string bytes = std::string(80, ' ') + packed<std::uint32_t>({4});
  for (const std::string face : {"021", "013", "123", "032"}) {
    std::vector<int> values(3);
    for (const char corner : face) values.insert(values.end(), {corner == '1', corner == '2', corner == '3'});
    bytes += packed<float>(values) + std::string(2, '\0');
  }
  return bytes;
}

void add_text(std::vector<Sample>& samples) {
  const std::string k = "[[9, 0, 4], [0, 8, 3], [0, 0, 1]]";
  const std::string pose = "[[1, 0, 0, 0], [0, 0, 1, -75], [0, -1, 0, 0], [0, 0, 0, 1]]";
  const std::string size = R"("width": 8, "height": 6, "sdd": 100)";
  const std::string matrix = "9 0 4 300\n0 8 3 225\n0 0 1 75\n";
  samples.insert(
      samples.end(),
      {{"camera", "own.json", "{" + size + R"(, "K": )" + k + R"(, "world_from_camera": )" + pose + "}"},
       {"camera", "nanodrr.json", "{" + size + R"(, "k_inv": )" + k + R"(, "rt_inv": )" + pose + "}"},
       {"camera", "opencv.json", "{" + size + R"(, "K": )" + k + R"(, "rvec": [1, 2, 3], "t": [0, 0, 75]})"},
       {"camera", "deepdrr.json", R"({"intrinsic": )" + k + R"(, "camera3d_from_world": )" + pose + "}"},
       {"camera", "diffdrr.json",
        "{" + size + R"(, "delx": 2, "rotation": [1, 2, 3], "translation": [0, 75, 0]})"},
       {"camera", "xreg.json",
        R"({"num-cols": 8, "num-rows": 6, "intrinsic": )" + k + R"(, "extrinsic": )" + pose +
            R"(, "cam-to-vol": )" + pose + "}"},
       {"camera", "plastimatch.json",
        R"({"nrm": [0, 1, 0], "sad": 75, "sid": 100, "dim": [8, 6], "detector-size": [8, 6]})"},
       {"camera", "plastimatch.txt", "4 3\n" + matrix + "75\n100\n0 1 0\nExtrinsic\n", false},
       {"camera", "jointtrack.txt", "JT_INTCALIB\n1200\n1\n-2\n0.4\n", false},
       {"jts", "poses.jts",
        "JT_EULER_312\nx_tran, y_tran, z_tran, z_rot, x_rot, y_rot\n1, 2, -900, 4, 5, 6\nNOT_OPTIMIZED, 0\n",
        false},
       {"camera", "matrix.txt", matrix, false},
       {"camera", "autoscoper.txt",
        "image size\n8,6\n\ncamera "
        "matrix\n9,0,4\n0,8,3\n0,0,1\n\nrotation\n1,0,0\n0,1,0\n0,0,1\n\ntranslation\n0\n0\n75\n",
        false},
       {"landmarks", "a.csv", "\xEF\xBB\xBFPoints\r\nname;x (cm);y;z\r\n\"a;\"\"b\";1,5;-2;1.003,25\r\n",
        false},
       {"landmarks", "a.fcsv",
        "# Markups fiducial file\n# CoordinateSystem = 0\n# columns = id,x,y,z,label\n1,2,3,4,a\n", false},
       {"landmarks", "a.mrk.json",
        R"({"markups": [{"coordinateSystem": "RAS", "coordinateUnits": "mm", "controlPoints": [{"label": "a", "position": [1, 2, 3]}]}]})"},
       {"names", "a.csv", "id,name\n1,liver\n2,\"rib, left\"\n", false},
       {"obj", "a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1/1 2/1 4/1\nf -3 -2 -1\nf 1 4 3\n",
        false},
       {"stl", "a.stl", tetrahedron_stl()},
       {"spectrum", "a.csv", "keV;photons/keV\n40;0,5\n41;2\n", false},
       {"pixels", "a.csv", "name,column,row\na,1.5,2\n", false},
       {"poses", "a.csv", "id,primary (rad),secondary,sod,x,y,z\n1,0.5,3,700,1,2,3\n", false},
       {"poses", "b.csv", "1,0,0,0,0,0,1,-750,0,-1,0,0\n", false},
       {"job", "a.yaml",
        "volumes:\n  - {ct: a.nii, labels: b.nii}\nviews: 3\ndetector: {width: 8, pixel: [1, 2], blur: "
        "1}\ncamera: {aim: heart, shift: {x: 3}}\n"
        "physics: {kvp: 80, filters: [Al: 2], photons: 9}\nmaterials: {rib: CaCO3@2}\ntools: [{mesh: wire}]\n"
        "targets: {structures: [a: [b, c], wire]}\noutput: {images: png}\n",
        false},
       {"job", "b.yaml",
        "volumes: [&v {ct: a.nii, rescale: &r [1, 2]}, {<<: *v, ct: b.nii}]\nviews: &n 3\nseed: *n\n"
        "camera: {<<: [&a {primary: *r}, {roll: 5}], secondary: *r}\ntools: [{<<: *a, mesh: wire}]\n"
        "poses:\nmaterials: {<<: {<<: {<<: {<<: {<<: {<<: {<<: {<<: {}}}}}}}}}\n",
        false},
       {"job", "c.json", R"({"volumes": [{"ct": "\ud83e\uddb4.nii"}], "views": 2})", false},
       {"landmarks", "b.csv", "# in RAS\nname,x,y,z,space,unit\n#a,1,2,3,LPS,cm\n'=b\r,4,5,6\n", false},
       {"spectrum", "b.txt", "# spekpy\n# [keV], [Photons keV^-1], [Photons keV^-1]\n40;2;1\n41;2;0\n",
        false},
       {"names", "b.csv", "index,label,name\n0,1,Rib 1\n1,2,Rib 2\n", false},
       {"names", "b.json", R"({"labels": {"whole": [1, 2], "core": [2]}})"},
       {"names", "a.txt", "# colours\n1 liver 255 0 0 255\n", false},
       {"names", "a.json", R"({"labels": {"background": 0, "liver": 1, "2": "rib"}})"}});
}

}  // namespace

std::vector<Sample> corpus() {
  std::vector<Sample> samples;
  add_arrays(samples);
  add_dicom(samples);
  add_dicom_kinds(samples);
  add_text(samples);
  add_pictures(samples);
  add_meshes(samples);
  return samples;
}

}  // namespace drrkit::test

/// GDCM and ITK's NRRD library each leak a little when they refuse a file.
extern "C" __attribute__((visibility("default"))) const char* __lsan_default_suppressions() {
  return "leak:gdcm::JPEGLSCodec::Decode\nleak:libITKNrrdIO\n";
}
