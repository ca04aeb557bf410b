#pragma once

#include <string>

#include "io/src/dicom/codestream.hpp"

namespace drrkit::io {

/// The frame's pixels, of one byte each up to a precision of 8 bits and else of two. Empty if decoding fails.
std::string decode_with_gdcm(const Codestream& stream, const Frame& frame);

}  // namespace drrkit::io
