// A setting is declared once, in a tuple beside those of its struct. Its flag, its job key, its Python
// keyword and the check of its range all come from that line. Its default is the member's own.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include "support/limits.hpp"

namespace drrkit {

struct SettingRules {
  static constexpr double kUnlimited = 1e30;

  double least = -kUnlimited, most = kUnlimited;
  std::array<std::string_view, 2> needs{};     ///< one of these settings must be given too
  std::array<std::string_view, 2> excludes{};  ///< none of these may be
  bool drawn = false;                          ///< a job may give [low, high], and draw from it
  bool varies = false;                         ///< each view may have its own, so a job may give ranges too
  bool broadcasts = false;                     ///< in a job, one number may stand for all of an array's
  std::string_view flag{};                     ///< if it is not the name with hyphens
  std::string_view subject{};                  ///< how an error from the library calls it, if not by its name
};

/// For an enumeration, declare `void parse_choice(std::string_view, Enum&)` beside the tuple.
template <typename Owner, typename Value>
struct Setting {
  constexpr Setting(const char* key, Value Owner::*field, const char* shown_as, const char* meaning,
                    SettingRules limits = {})
      : name(key), member(field), placeholder(shown_as), help(meaning), rules(limits) {}

  const char* name;
  Value Owner::*member;
  const char* placeholder;  ///< what follows the flag in the help, such as "MM"
  const char* help;
  SettingRules rules;
};

template <typename... Settings, typename Visit>
void for_each_setting(const std::tuple<Settings...>& settings, const Visit& visit) {
  std::apply([&](const auto&... setting) { (visit(setting), ...); }, settings);
}

/// Throws InvalidArgument for a number that is out of range, also in an optional or an array.
template <typename Value>
void check_range(std::string_view name, const Value& value, const SettingRules& rules) {
  if constexpr (std::is_arithmetic_v<Value>) {
    require_within(rules.subject.empty() ? name : rules.subject, value, rules.least, rules.most);
  } else if constexpr (requires { value.has_value(); }) {
    if (value) check_range(name, *value, rules);
  } else if constexpr (requires { value.begin(); }) {
    for (const auto& element : value) check_range(name, element, rules);
  }
}

template <typename Settings, typename Owner>
void check_ranges(const Settings& settings, const Owner& owner) {
  for_each_setting(settings,
                   [&](const auto& each) { check_range(each.name, owner.*each.member, each.rules); });
}

/// What is wrong with giving a setting beside the others, such as " needs kvp"; empty if nothing is.
template <typename IsGiven, typename Spell>
std::string conflict(const SettingRules& rules, const IsGiven& is_given, const Spell& spell) {
  const auto is_there = [&](std::string_view name) { return !name.empty() && is_given(name); };
  for (const std::string_view other : rules.excludes) {
    if (is_there(other)) return message(" excludes ", spell(other));
  }
  const auto [first, second] = rules.needs;
  if (first.empty() || std::ranges::any_of(rules.needs, is_there)) return {};
  return message(" needs ", spell(first), second.empty() ? "" : message(" or ", spell(second)));
}

}  // namespace drrkit
