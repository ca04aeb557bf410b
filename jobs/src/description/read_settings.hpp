// Job keys from declared settings.
#pragma once

#include "jobs/src/description/yaml_node.hpp"
#include "renderer/physics/settings.hpp"

namespace drrkit::jobs {

/// Each is "Al:2.5", or YAML's reading of "Al: 2.5", which may have a range.
inline std::vector<std::pair<std::string, Range>> read_filters(const YamlNode& node) {
  std::vector<std::pair<std::string, Range>> filters;
  for (const YamlNode& item : node.items()) {
    const auto add = [&](const std::string& text) {
      const double mm = item.with_line([&] { return Filter::parse(text); }).thickness;
      filters.emplace_back(text.substr(0, text.rfind(':')), Range::of(mm));
    };
    if (!item.is_map()) {
      add(item.text());
      continue;
    }
    for (const auto& [material, mm] : item.entries()) {
      const bool is_drawn = mm.is_list() || mm.is_map();
      add(material + ":" + (is_drawn ? "1" : mm.text()));
      if (is_drawn) filters.back().second = mm.range(0, kMaxDistance);
    }
  }
  return filters;
}

/// Of a range that is drawn from, `value` gets the upper end.
template <typename Value>
void read_value(const YamlNode& node, const SettingRules& rules, Value& value) {
  const bool is_drawn = rules.drawn || rules.varies;
  if constexpr (std::is_same_v<Value, std::optional<std::vector<Filter>>>) {
    value.reset();  // read_beams draws them
  } else if constexpr (requires { value.has_value(); }) {
    read_value(node, rules, value.emplace());
  } else if constexpr (std::is_same_v<Value, bool>) {
    value = is_drawn ? node.chance().high > 0 : node.flag();
  } else if constexpr (std::is_integral_v<Value>) {
    if (node.is_list() || node.is_map()) node.fail(" is the same for all samples, and so takes no range");
    value = static_cast<Value>(
        node.whole(static_cast<std::uint64_t>(rules.least), static_cast<std::uint64_t>(rules.most)));
  } else if constexpr (std::is_floating_point_v<Value>) {
    value = static_cast<Value>(is_drawn ? node.range(rules.least, rules.most).high
                                        : node.number(rules.least, rules.most));
  } else if constexpr (std::is_enum_v<Value>) {
    const std::string word = io::printable((is_drawn ? node.options().first[0] : node).word());
    node.with_line([&] { parse_choice(word, value); });
  } else if constexpr (std::is_same_v<Value, std::string>) {
    value = node.text();
  } else if constexpr (std::is_same_v<Value, Vector3D>) {
    std::array<double, 3> xyz{};
    read_value(node, rules, xyz);
    value = {xyz[0], xyz[1], xyz[2]};
  } else {
    const std::vector<YamlNode> items = node.items();
    if (items.size() != value.size() && !(rules.broadcasts && items.size() <= 1))
      node.fail(" must be ", rules.broadcasts ? "one number or " : "", "a list of ", value.size(),
                " numbers");
    for (std::size_t n = 0; n < value.size() && !items.empty(); ++n)
      read_value(items[n % items.size()], rules, value[n]);
  }
}

/// Sets those members of `owner` that `section` has a key for. `implied` settings count as given.
template <typename Settings, typename Owner>
void read_settings(const YamlNode& section, const Settings& settings, Owner& owner,
                   const std::set<std::string_view>& implied = {}) {
  for_each_setting(settings, [&](const auto& setting) {
    const YamlNode node = section[setting.name];
    if (!node) return;
    const auto is_given = [&](std::string_view name) { return implied.contains(name) || section[name]; };
    const std::string cause = conflict(setting.rules, is_given, std::identity());
    if (!cause.empty()) node.fail(cause);
    read_value(node, setting.rules, owner.*setting.member);
  });
}

/// The ranges that a node gives a setting's numbers.
template <typename Owner, typename Value>
std::vector<Range> ranges_of(const YamlNode& node, const Setting<Owner, Value>& setting) {
  const auto range_at = [&](const YamlNode& each) {
    return each.range(setting.rules.least, setting.rules.most);
  };
  if constexpr (std::is_same_v<Value, bool>) {
    return {node.chance()};
  } else if constexpr (std::is_enum_v<Value>) {
    auto [words, numbers] = node.options();
    for (Range& number : numbers.choices) {
      Value value{};
      read_value(words[static_cast<int>(number.low)], {}, value);
      number = Range::of(static_cast<double>(value));
    }
    return {Range::among(numbers.choices, numbers.weights)};
  } else if constexpr (requires { std::tuple_size<Value>::value; }) {
    const std::vector<YamlNode> items = node.items();
    std::vector<Range> ranges;
    for (std::size_t n = 0; n < std::tuple_size_v<Value> && !items.empty(); ++n)
      ranges.push_back(range_at(items[n % items.size()]));
    if (std::string_view(setting.name) == "window")
      node.with_line([&] { check_window(std::array{ranges[0].high, ranges[1].low}); });
    return ranges;
  } else {
    return {range_at(node)};
  }
}

}  // namespace drrkit::jobs
