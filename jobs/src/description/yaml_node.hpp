#pragma once

#include <initializer_list>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "io/common/refusal.hpp"
#include "jobs/src/description/description.hpp"
#include "jobs/src/description/yaml_tree.hpp"

namespace drrkit::jobs {

/// A node of a job file, whose errors give its line and its key. An empty node counts as absent.
class YamlNode {
 public:
  /// The one document in `text`.
  static YamlNode parse(const std::string& text) { return {parse_yaml(text), "", 1}; }

  explicit operator bool() const { return tree_->kind != YamlTree::Kind::null; }
  bool is_map() const { return tree_->kind == YamlTree::Kind::map; }
  bool is_list() const { return tree_->kind == YamlTree::Kind::list; }
  bool is_number() const;
  bool is_distribution() const { return (*this)["mean"] || (*this)["sd"] || (*this)["choice"]; }

  /// Refuses a key that stands twice, or that schema.hpp does not list for `section`.
  YamlNode checked(std::string_view section) const;
  /// A key may be typed in any letter case, and with hyphens or blanks for underscores.
  YamlNode operator[](std::string_view key) const;
  /// For a map whose keys are the user's own.
  std::vector<std::pair<std::string, YamlNode>> entries() const;
  /// A lone value is a list of one.
  std::vector<YamlNode> items() const;

  std::string text() const;
  /// As typed, but with ~ expanded and forward slashes.
  std::string path(const fs::path& folder) const;
  bool flag() const;
  double number(double least, double most) const;
  std::uint64_t whole(std::uint64_t least, std::uint64_t most) const;
  /// A number, or [low, high].
  Range interval(double least, double most) const;
  /// The same, or {mean:, sd:, within:}, or {choice: [ranges], weights:}.
  Range range(double least, double most) const;
  Range range_or(const Range& otherwise, double least, double most) const {
    return *this ? range(least, most) : otherwise;
  }
  /// True, false or a probability, as a range of 1 and 0.
  Range chance() const;
  /// One value, a list of them, or {choice: [values], weights:}; and the range of their numbers.
  std::pair<std::vector<YamlNode>, Range> options() const;
  /// One text, or a list of them.
  std::vector<std::string> texts() const;
  /// One range for all three axes, or the keys x, y and z.
  Box box(double least = -kMaxDistance, double most = kMaxDistance, double otherwise = 0) const;
  /// In lower case, with underscores for hyphens and blanks.
  std::string word() const;
  /// The value that stands beside its word.
  template <typename Value>
  Value choice(std::initializer_list<std::pair<std::string_view, Value>> choices) const {
    std::vector<std::string> words;
    for (const auto& [name, value] : choices) {
      if (name == word()) return value;
      words.emplace_back(name);
    }
    fail(" is '", io::printable(text()), "'; choose among ", io::list_names(words));
  }
  /// What a function such as parse_quality makes of its word.
  template <typename Value>
  Value parsed(Value (*parse_word)(std::string_view)) const {
    const std::string name = io::printable(word());
    return with_line([&] { return parse_word(name); });
  }

  /// The value as normalised JSON, for the fingerprint.
  nlohmann::json canonical() const;

  template <typename... Parts>
  [[noreturn]] void fail(const Parts&... parts) const {
    io::refuse(one_line("line ", line_, ": ", name_.empty() ? "the job" : name_, parts...));
  }
  /// Calls `read`, and adds the line to its refusal.
  template <typename Read>
  auto with_line(const Read& read) const {
    try {
      return read();
    } catch (const InvalidArgument& error) {
      fail(": ", error.what());
    }
  }

 private:
  YamlNode(std::shared_ptr<const YamlTree> tree, std::string name, int line)
      : tree_(std::move(tree)), name_(std::move(name)), line_(line) {}
  bool is_scalar() const { return tree_->kind == YamlTree::Kind::scalar; }
  std::string name_of(std::string_view key) const;

  std::shared_ptr<const YamlTree> tree_;
  std::string name_;
  int line_;
};

}  // namespace drrkit::jobs
