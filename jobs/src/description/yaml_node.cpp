#include "jobs/src/description/yaml_node.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <set>

#include "io/common/numbers.hpp"
#include "io/common/table.hpp"
#include "jobs/common/schema.hpp"
#include "jobs/src/description/names.hpp"
#include "support/text.hpp"

namespace drrkit::jobs {
namespace {

constexpr std::string_view kUsePoint = "write numbers with a decimal point, and no thousands separator";

std::string plain_key(std::string_view key) {
  std::string plain = lower(trim(key));
  std::ranges::replace_if(
      plain, [](char c) { return c == '-' || c == ' '; }, '_');
  return plain;
}

/// YAML allows 1_000.
std::optional<double> typed_number(std::string text) {
  if (!text.starts_with('_')) std::erase(text, '_');
  return io::parse_number(text);
}

[[noreturn]] void refuse_key(const std::string& typed, int line, const Section& section) {
  const std::string start = message("line ", line, ": unknown key '", io::printable(typed), "'",
                                    section.name.empty() ? "" : " in ", section.name);
  if (io::Table::is_number(typed)) io::refuse(start, "; is that a decimal comma? Then ", kUsePoint);
  if (typed.find_first_of(":=") != std::string::npos)
    io::refuse(start, "; put a colon and a space after a key");
  if (section.name == "detector" && plain_key(typed) == "size") io::refuse(start, "; give width and height");
  for (const Section& other : schema()) {
    if (std::ranges::count(other.keys, plain_key(typed), &Key::name) == 0) continue;
    io::refuse(start, "; it belongs ", other.name.empty() ? "at the top level" : "under ", other.name,
               ", so check its indentation");
  }
  io::refuse(start, suggest(typed, section.key_names()), " The keys there are ",
             io::list_names(section.key_names(), 99));
}

}  // namespace

std::string YamlNode::name_of(std::string_view key) const {
  return message(name_, name_.empty() ? "" : ".", io::printable(key));
}

std::vector<std::pair<std::string, YamlNode>> YamlNode::entries() const {
  std::vector<std::pair<std::string, YamlNode>> found;
  if (*this && !is_map()) fail(" must be keys with values, each as in 'key: value'");
  std::set<std::string> seen;
  for (std::size_t n = 0; n < tree_->children.size(); n += 2) {
    const std::string& key = tree_->children[n]->text;
    const YamlNode value(tree_->children[n + 1], name_of(key), tree_->children[n]->line);
    if (!seen.insert(key).second) value.fail(" stands twice");
    found.emplace_back(key, value);
  }
  return found;
}

YamlNode YamlNode::checked(std::string_view name) const {
  const Section& section = *std::ranges::find(schema(), name, &Section::name);
  std::set<std::string> seen;
  for (const auto& [key, value] : entries()) {
    if (std::ranges::count(section.keys, plain_key(key), &Key::name) == 0)
      refuse_key(key, value.line_, section);
    if (!seen.insert(plain_key(key)).second) value.fail(" stands twice");
  }
  return *this;
}

YamlNode YamlNode::operator[](std::string_view key) const {
  for (std::size_t n = 0; is_map() && n < tree_->children.size(); n += 2) {
    if (plain_key(tree_->children[n]->text) == key)
      return {tree_->children[n + 1], name_of(key), tree_->children[n]->line};
  }
  return {std::make_shared<YamlTree>(), name_of(key), line_};
}

std::vector<YamlNode> YamlNode::items() const {
  if (!is_list()) return *this ? std::vector{*this} : std::vector<YamlNode>();
  std::vector<YamlNode> found;
  found.reserve(tree_->children.size());
  for (const auto& item : tree_->children)
    found.push_back({item, name_, item->kind == YamlTree::Kind::null ? line_ : item->line});
  return found;
}

std::string YamlNode::text() const {
  if (!*this || (is_scalar() && trim(tree_->text).empty())) fail(" is missing");
  if (!is_scalar()) fail(" must be one value, not ", is_list() ? "a list" : "keys with values");
  if (tree_->text.find('\0') != std::string::npos) fail(" holds a null character");
  return tree_->text;
}

std::string YamlNode::path(const fs::path& folder) const {
  std::string typed = text();
  if (std::error_code ignored; fs::exists(folder / typed, ignored)) return typed;
  std::ranges::replace(typed, '\\', '/');
  const char* home = std::getenv("HOME");
  return typed.starts_with("~/") && home != nullptr ? home + typed.substr(1) : typed;
}

bool YamlNode::is_number() const {
  return is_scalar() && typed_number(tree_->text);
}

bool YamlNode::flag() const {
  if (!*this) return false;
  const std::string word = lower(text());
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  fail(" is '", io::printable(text()), "'; it must be true or false");
}

double YamlNode::number(double least, double most) const {
  const std::optional<double> value = typed_number(text());
  if (!value) {
    fail(" is '", io::printable(text()), "', which is not a number; ",
         io::Table::is_number(text()) ? kUsePoint : "give it without a unit, and a range as [low, high]");
  }
  if (*value < least || *value > most) fail(" is ", text(), "; it must be from ", least, " to ", most);
  return *value;
}

std::uint64_t YamlNode::whole(std::uint64_t least, std::uint64_t most) const {
  const std::string typed = text();
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(typed.data(), typed.data() + typed.size(), value);
  bool valid = error == std::errc() && end == typed.data() + typed.size();
  if (!valid) {
    const double real = number(-HUGE_VAL, HUGE_VAL);
    if (typed.size() > 4 && typed[typed.size() - 4] == '.' && typed.find('e') == std::string::npos) {
      fail(" is ", typed, ", which could be thousands; write it in plain digits");
    }
    valid = real >= 0 && real <= 0x1p53 && real == std::floor(real);
    value = valid ? static_cast<std::uint64_t>(real) : 0;
  }
  if (!valid || value < least || value > most)
    fail(" is ", typed, "; it must be a whole number from ", least, " to ", most);
  return value;
}

Range YamlNode::interval(double least, double most) const {
  const std::vector<YamlNode> ends = items();
  if (is_map() || ends.size() != (is_list() ? 2U : 1U)) {
    fail(" must be a number or [low, high]", ends.size() > 2 ? "; " : "", ends.size() > 2 ? kUsePoint : "");
  }
  const Range both{ends.front().number(least, most), ends.back().number(least, most)};
  if (both.low > both.high)
    fail(" runs from ", both.low, " down to ", both.high, "; give the lower end first");
  return both;
}

Range YamlNode::range(double least, double most) const {
  constexpr double kMostDeviations = 3;
  if (!is_map()) return interval(least, most);
  if ((*this)["choice"]) {
    const auto [nodes, numbers] = options();
    std::vector<Range> choices;
    for (const Range& number : numbers.choices)
      choices.push_back(nodes[static_cast<int>(number.low)].range(least, most));
    return Range::among(choices, numbers.weights);
  }
  if (!is_distribution())
    fail(" must be a number or [low, high], or as in {mean: 0, sd: 5} or {choice: [0, 90]}");
  checked("a normal distribution");
  const double mean = (*this)["mean"].number(least, most), deviation = (*this)["sd"].number(0, kMaxDistance);
  Range cut{std::max(least, mean - kMostDeviations * deviation),
            std::min(most, mean + kMostDeviations * deviation)};
  if (const YamlNode within = (*this)["within"]) {
    cut = within.interval(least, most);
    if (mean < cut.low || mean > cut.high) within.fail(" must hold the mean, ", mean);
  }
  if (deviation == 0) return Range::of(mean);
  cut.normal = {mean, deviation};
  return cut;
}

Range YamlNode::chance() const {
  if (is_list() || is_map()) fail(" must be true, false, or a probability such as 0.5");
  return Range::chance(is_number() ? number(0, 1) : flag() ? 1 : 0);
}

std::pair<std::vector<YamlNode>, Range> YamlNode::options() const {
  const std::vector<YamlNode> nodes = (is_map() ? checked("a choice")["choice"] : *this).items();
  if (nodes.empty()) fail(" has nothing to choose from");
  const YamlNode given = (*this)["weights"];
  if (given && given.items().size() != nodes.size())
    given.fail(" must have a number for each of the ", nodes.size(), " choices");
  std::vector<double> weights(given ? 0 : nodes.size(), 1);
  for (const YamlNode& weight : given.items()) weights.push_back(weight.number(0, kMaxDistance));
  if (std::ranges::max(weights) == 0) given.fail(" are all 0");
  std::vector<Range> numbers;
  while (numbers.size() < nodes.size()) numbers.push_back(Range::of(static_cast<double>(numbers.size())));
  return {nodes, Range::among(numbers, weights)};
}

std::vector<std::string> YamlNode::texts() const {
  std::vector<std::string> all;
  for (const YamlNode& item : items()) all.push_back(item.text());
  return all;
}

Box YamlNode::box(double least, double most, double otherwise) const {
  if (*this && (!is_map() || is_distribution())) {
    if (items().size() == 3)
      fail(" must be a range for all axes, or have one for each, as in {x: [-10, 10], y: 0, z: 0}");
    const Range each = range(least, most);
    return {each, each, each};
  }
  checked("aim or shift");
  const auto side = [&](const char* axis) {
    return (*this)[axis].range_or(Range::of(otherwise), least, most);
  };
  return {side("x"), side("y"), side("z")};
}

std::string YamlNode::word() const {
  return plain_key(text());
}

nlohmann::json YamlNode::canonical() const {
  nlohmann::json value = is_list() ? nlohmann::json::array() : nlohmann::json::object();
  if (is_list()) {
    for (const YamlNode& item : items()) value.push_back(item.canonical());
  } else if (!is_scalar()) {
    for (const auto& [key, entry] : entries()) {
      if (entry) value[plain_key(key)] = entry.canonical();
    }
  } else if (const std::optional<double> real = typed_number(tree_->text)) {
    const bool is_whole = std::abs(*real) <= 0x1p53 && *real == std::floor(*real);
    value = is_whole ? nlohmann::json(static_cast<std::int64_t>(*real)) : nlohmann::json(*real);
  } else if (const std::string word = lower(tree_->text); word == "true" || word == "false") {
    value = word == "true";
  } else {
    value = tree_->text;
  }
  return value;
}

}  // namespace drrkit::jobs
