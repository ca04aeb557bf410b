// Handlers with which libpng neither prints nor aborts.
#pragma once

#include <png.h>

#include <csetjmp>

namespace drrkit::io {

inline void png_failed(png_structp png, png_const_charp /*text*/) {
  png_longjmp(png, 1);
}

inline void png_warned(png_structp /*png*/, png_const_charp /*text*/) {}

/// Whether libpng got through `calls`. It reports errors by longjmp, so they must own nothing.
template <typename Calls>
bool png_succeeds(png_structp png, const Calls& calls) {
  if (setjmp(png_jmpbuf(png)) != 0) return false;
  calls();
  return true;
}

}  // namespace drrkit::io
