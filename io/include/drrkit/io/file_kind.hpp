#pragma once

#include <filesystem>

#include "drrkit/api.hpp"

namespace drrkit {

enum class FileKind { volume, xray, camera, labels, landmarks };

/// What a file or folder most likely holds, from its header. A single label map counts as a volume, and so
/// does anything unknown. Throws FileError if it cannot be opened.
DRRKIT_API FileKind guess_file_kind(const std::filesystem::path& path);

}  // namespace drrkit
