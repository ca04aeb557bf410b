#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

namespace drrkit {

/// Throws FileError: "cannot write PATH: CAUSE".
[[noreturn]] void throw_unwritable(const std::filesystem::path& path, std::string_view cause);
/// With the cause of an errno value.
[[noreturn]] void throw_unwritable(const std::filesystem::path& path, int error);

/// Has `write` fill a temporary file beside `path`, then renames that into place, so that `path` is
/// either whole or as it was, and keeps its permissions. The temporary's name ends as `path`'s does, for
/// writers that go by the extension. Throws FileError, naming `path` and the cause.
void write_atomically(const std::filesystem::path& path,
                      const std::function<void(const std::filesystem::path& temporary)>& write);

void write_atomically(const std::filesystem::path& path, std::string_view bytes);

}  // namespace drrkit
