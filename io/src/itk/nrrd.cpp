#include "io/src/itk/nrrd.hpp"

// ITK 5.2 has a header that knows only the compiler that built ITK. On Debian, Clang has to pass for GCC
// there.
#if defined(__clang__) && __has_include(<compilers/ITK_COMPILER_INFO_GNU_CXX.h>)
#pragma push_macro("__clang__")
#pragma push_macro("__GNUC__")
#undef __clang__
#undef __GNUC__
#define __GNUC__ 11
#include <itk_compiler_detection.h>
#pragma pop_macro("__GNUC__")
#pragma pop_macro("__clang__")
#endif

#include <itkNrrdImageIO.h>

#include <memory>
#include <mutex>

#include "support/text.hpp"

namespace drrkit::io {
namespace {

/// Runs `call` alone, because the NRRD library keeps its errors in a global, and with ITK's warnings off.
template <typename Call>
void call_itk(const Call& call) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  struct Quiet {
    bool before = itk::Object::GetGlobalWarningDisplay();
    Quiet() { itk::Object::GlobalWarningDisplayOff(); }
    ~Quiet() { itk::Object::SetGlobalWarningDisplay(before); }
  } const quiet;
  try {
    call();
  } catch (const itk::ExceptionObject& error) {
    // The last line is the root cause; those before it are the call stack.
    std::string_view cause = trim(error.GetDescription());
    cause.remove_prefix(cause.rfind('\n') + 1);
    if (const std::size_t colon = cause.find("): "); colon != std::string_view::npos)
      cause.remove_prefix(colon + 3);
    refuse("it is damaged or cut short (", printable(cause, 200), ")");
  }
}

SampleType sample_type(const itk::ImageIOBase& reader) {
  using enum SampleType::Kind;
  const std::string name = itk::ImageIOBase::GetComponentTypeAsString(reader.GetComponentType());
  if (name == "unknown") refuse("its voxels are not plain numbers; save it as integers or floats");
  const bool is_float = name == "float" || name == "double";
  return {is_float                       ? floating
          : name.starts_with("unsigned") ? unsigned_integer
                                         : signed_integer,
          static_cast<int>(reader.GetComponentSize())};
}

}  // namespace

StoredArray open_nrrd_with_itk(const fs::path& path) {
  itk::ImageIOBase::Pointer reader;
  call_itk([&] {
    reader = itk::NrrdImageIO::New();
    reader->SetFileName(path.string());
    reader->ReadImageInformation();
  });
  const unsigned rank = reader->GetNumberOfDimensions();
  if (rank < 2) refuse("it has ", rank, " dimension; a volume has 3");
  StoredArray array;
  array.type = sample_type(*reader);
  array.layers = reader->GetNumberOfComponents();
  std::array<double, 12> affine = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0};
  itk::ImageIORegion whole(rank);
  for (unsigned axis = 0; axis < rank; ++axis) {
    const auto length = static_cast<std::int64_t>(reader->GetDimensions(axis));
    whole.SetSize(axis, length);
    if (axis >= 3) {
      if (length == 1) continue;
      refuse("it holds ", length, " volumes along dimension ", axis + 1, "; save the one you want by itself");
    }
    array.size[axis] = length;
    affine[4 * axis + 3] = reader->GetOrigin(axis);
    for (unsigned row = 0; row < std::min(rank, 3U); ++row) {
      affine[4 * row + axis] = reader->GetDirection(axis)[row] * reader->GetSpacing(axis) + 0.0;
    }
  }
  array.world_from_index = affine;
  check_size(array.size, array.layers);
  reader->SetIORegion(whole);
  array.stream = [reader, type = array.type, count = array.count()](const Sink& sink) {
    const std::unique_ptr<char[]> stored(new char[count * type.bytes]);
    call_itk([&] { reader->Read(stored.get()); });
    std::vector<float> values;
    for (std::size_t done = 0; done < count; done += values.size()) {
      values.resize(std::min<std::size_t>(count - done, 1 << 16));
      to_floats(&stored[done * type.bytes], type, values);
      sink(values);
    }
  };
  return array;
}

}  // namespace drrkit::io
