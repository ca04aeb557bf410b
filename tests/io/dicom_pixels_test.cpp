#include <cmath>

#include "tests/io/fixture.hpp"

namespace drrkit::test {
namespace {

using DicomPixels = Files;

/// Three slices of the same even HU, each with its own slope and intercept.
std::vector<Dicom> rescaled_slices(bool is_signed) {
  std::vector<Dicom> slices;
  for (const auto& [slope, intercept] :
       {std::pair(1.0, is_signed ? 0.0 : -2000.0), {2, -2048}, {0.5, -3000}}) {
    Dicom& slice = slices.emplace_back(ct_slice(2.0 * static_cast<double>(slices.size())));
    slice.decimals(0x00281053, {slope}).decimals(0x00281052, {intercept}).is_signed = is_signed;
    for (float& value : slice.frames[0]) value = static_cast<float>((2 * value - intercept) / slope);
  }
  return slices;
}

TEST_F(DicomPixels, EveryEncodingGivesTheSameHu) {
  std::vector<float> expected;
  for (int n = 0; n < 3 * 48; ++n) expected.push_back(2 * ramp(48)[n % 48]);
  for (const char* syntax :
       {kImplicit, kExplicit, kDeflated, kBigEndian, kRle, kJpegLossless, kJpegLs, kJpeg2000}) {
    for (const bool is_signed : {false, true}) {
      SCOPED_TRACE(message(syntax, is_signed ? " signed" : " unsigned"));
      std::vector<Dicom> files = rescaled_slices(is_signed);
      files.push_back(enhanced_ct({files[2], files[0], files[1]}));
      for (Dicom& file : files) {
        file.syntax = syntax;
        file.state_lengths = is_signed;
        file.fragments = is_signed && file.syntax != kRle ? 3 : 1;
      }
      const Volume frames = read_volume(put("enhanced.dcm", files.back().bytes())).volume;
      files.pop_back();
      const Volume slices = read_volume(put_series("ct", files)).volume;
      EXPECT_EQ(voxels_of(slices), expected);
      EXPECT_EQ(voxels_of(frames), expected);
      EXPECT_EQ(frames.grid(), slices.grid());
    }
  }
}

TEST_F(DicomPixels, LossyJpegIsClose) {
  std::vector<float> smooth(48);
  for (int n = 0; n < 48; ++n) smooth[n] = static_cast<float>(20 + 4 * n);
  for (const char* syntax : {kJpegBaseline, kJpegExtended}) {
    Dicom file = xray("XA", smooth);
    file.syntax = syntax;
    if (file.syntax == kJpegBaseline) file.allocated = file.stored = 8;
    const XrayOptions as_stored{XrayOptions::Bone::bright, XrayOptions::Response::log, 0, 1};
    EXPECT_THAT(read_xray(put("a.dcm", file.bytes()), as_stored).image.pixels,
                Pointwise(FloatNear(2), smooth));
  }
}

TEST_F(DicomPixels, BitsBeyondThoseStoredAreIgnored) {
  Dicom slice = ct_slice(0);
  slice.stored = 12;
  for (float& value : slice.frames[0])
    value = static_cast<float>((static_cast<int>(value) & 0x0FFF) | 0x5000);
  EXPECT_EQ(voxels_of(read_volume(put("a.dcm", slice.bytes())).volume), ramp(48));
}

TEST_F(DicomPixels, AFileWithoutPreambleLoads) {
  Dicom slice = ct_slice(0);
  slice.syntax = kImplicit;
  const std::string bytes = slice.bytes();
  EXPECT_EQ(
      voxels_of(read_volume(put("IM1", bytes.substr(bytes.find(std::string("\x08\0\x08\0", 4))))).volume),
      ramp(48));
}

TEST_F(DicomPixels, PaddingIsNeverMatter) {
  for (const int padding : {-2000, -3024, 63536, 4095, 1024}) {
    Dicom slice = ct_slice(0).decimals(0x00281052, {-1024}).words(0x00280120, {padding});
    slice.is_signed = padding < 0;
    slice.frames[0].assign(48, 1024);
    for (int n = 0; n < 48; n += 8) slice.frames[0][n + 1] = slice.frames[0][n + 6] = 1100;
    for (int n = 0; n < 48; n += 8) slice.frames[0][n] = slice.frames[0][n + 7] = static_cast<float>(padding);
    const Volume volume = read_volume(put("a.dcm", slice.bytes())).volume;
    EXPECT_LE(std::max(volume.at(0, 2, 0), volume.at(7, 5, 0)), -1000) << padding;
    EXPECT_EQ(volume.at(3, 2, 0), 0) << padding;
  }
}

TEST_F(DicomPixels, PixelsThatContradictTheTagsAreRefused) {
  for (const char* syntax : {kExplicit, kRle, kJpegLossless, kJpegLs, kJpeg2000}) {
    for (const int columns : {9, 30000}) {
      Dicom slice = ct_slice(0).words(0x00280011, {columns});
      slice.syntax = syntax;
      EXPECT_THAT(refusal([&] { read_volume(put("a.dcm", slice.bytes())); }), HasSubstr("a.dcm: its"))
          << syntax;
    }
  }
  EXPECT_THAT(refusal([&] { read_volume(put("a.dcm", ct_slice(0).words(0x00280011, {7}).bytes())); }),
              HasSubstr("needs 84"));
}

TEST_F(DicomPixels, AJpegThatEndsEarlyInsideASoundFileIsRefused) {
  // libjpeg would fill the rest with grey.
  Dicom slice = ct_slice(0);
  slice.syntax = kJpegLossless;
  std::string bytes = slice.bytes();
  bytes.replace(bytes.rfind("\xFF\xD9") - 20, 22, "\xFF\xD9" + std::string(20, '\0'));
  EXPECT_THAT(refusal([&] { read_volume(put("a.dcm", bytes)); }), HasSubstr("damaged or cut short"));
}

}  // namespace
}  // namespace drrkit::test
