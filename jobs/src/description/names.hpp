// Names and patterns as people type them.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace drrkit::jobs {

/// "; did you mean 'x'?" for the nearest of `valid`, which is not empty.
std::string suggest(std::string_view name, const std::vector<std::string>& valid);

/// What each * and ? of `pattern` stands for in `name`, if it matches.
std::optional<std::vector<std::string>> match(std::string_view pattern, std::string_view name);

bool has_wildcard(std::string_view pattern);

struct Match {
  std::string path;
  std::vector<std::string> parts;  ///< what each wildcard stands for
};

/// The paths that fit, relative to `folder` as the pattern is, in the order of their bytes. ** stands for any
/// depth of folders, also through links. Hidden files match no wildcard.
std::vector<Match> expand(const std::filesystem::path& folder, std::string_view pattern);

/// `pattern` with its wildcards replaced by `parts`, in order, or nothing if those are too few.
std::optional<std::string> fill_in(std::string_view pattern, const std::vector<std::string>& parts);

}  // namespace drrkit::jobs
