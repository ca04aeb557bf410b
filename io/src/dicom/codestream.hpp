#pragma once

#include <string>
#include <string_view>

#include "io/src/dicom/pixels.hpp"

namespace drrkit::io {

/// One compressed frame that is safe to hand to a decoder.
struct Codestream {
  std::string bytes;
  int precision = 0;  ///< bits for each sample, from 2 to 16
};

/// Refuses a JPEG, JPEG-LS or JPEG 2000 stream that is cut short or is not the frame that the tags describe.
/// GDCM aborts on some such streams; its JPEG decoder prints a warning for others, and fills in grey.
Codestream check_codestream(std::string_view bytes, const Frame& frame);

// Each gives the frame's pixels, of one byte up to a precision of 8 bits and else of two; or nothing if it
// fails.
std::string decode_with_gdcm(const Codestream& stream, const Frame& frame);
std::string decode_jpeg_2000(const Codestream& stream, const Frame& frame);

}  // namespace drrkit::io
