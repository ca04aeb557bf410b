#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

namespace drrkit {

/// Has `write` fill a temporary file beside `path`, then renames that into place, so that `path` is
/// either whole or as it was. The temporary's name ends as `path`'s does, for writers that go by the
/// extension. Throws FileError, naming `path` and the cause.
void write_atomically(const std::filesystem::path& path,
                      const std::function<void(const std::filesystem::path& temporary)>& write);

void write_atomically(const std::filesystem::path& path, std::string_view bytes);

}  // namespace drrkit
