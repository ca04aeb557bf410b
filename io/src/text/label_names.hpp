#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace drrkit::io {

/// Names by id, without the background's 0. Throws FileError.
std::map<int, std::string> read_label_names(const std::filesystem::path& path);

}  // namespace drrkit::io
