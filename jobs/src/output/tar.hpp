// The framing of a tar file.
#pragma once

#include <string>
#include <string_view>

namespace drrkit::jobs {

/// `name` has at most 100 bytes.
void append_to_tar(std::string& tar, std::string_view name, std::string_view bytes);

/// What follows the last member.
std::string end_of_tar();

}  // namespace drrkit::jobs
