// Flags from declared settings.
#pragma once

#include <CLI/CLI.hpp>
#include <set>

#include "drrkit/geometry/point.hpp"
#include "jobs/common/beam.hpp"
#include "support/setting.hpp"
#include "support/text.hpp"

namespace drrkit::app {

inline std::string flag_of(std::string_view name, const SettingRules& rules = {}) {
  std::string flag = message("--", rules.flag.empty() ? name : rules.flag);
  std::ranges::replace(flag, '_', '-');
  return flag;
}

/// Calls `check`, and makes its refusal a wrong call.
template <typename Check>
auto as_usage_error(const Check& check) {
  try {
    return check();
  } catch (const InvalidArgument& error) {
    throw CLI::ValidationError(error.what());
  }
}

/// `target` is a Value, or an optional one.
template <typename Value, typename Target>
CLI::Option* add_flag_of(CLI::App& command, const std::string& flag, Target& target) {
  if constexpr (std::is_same_v<Value, bool>) {
    return command.add_flag(flag, target);
  } else if constexpr (std::is_enum_v<Value>) {
    return command.add_option_function<std::string>(flag, [&target](const std::string& word) {
      Value chosen{};
      as_usage_error([&] { parse_choice(lower(word), chosen); });
      target = chosen;
    });
  } else if constexpr (std::is_same_v<Value, std::vector<Filter>>) {
    const auto parse = [&target](const auto& texts) { target = parse_filters(texts); };
    return command.add_option_function<std::vector<std::string>>(flag, parse)->allow_extra_args(false);
  } else if constexpr (std::is_same_v<Value, Vector3D>) {
    const auto assign = [&target](const auto& xyz) { target = Vector3D{xyz[0], xyz[1], xyz[2]}; };
    return command.add_option_function<std::array<double, 3>>(flag, assign)->delimiter(',');
  } else if constexpr (requires { std::tuple_size<Value>::value; }) {
    return command.add_option_function<Value>(flag, [&target](const Value& all) { target = all; })
        ->delimiter(',');
  } else {
    return command.add_option(flag, target);
  }
}

/// `owner` holds the defaults, and must outlive the parsing of `command`.
template <typename Settings, typename Owner>
void add_flags(CLI::App& command, const std::string& group, const Settings& settings, Owner& owner) {
  for_each_setting(settings, [&]<typename Target>(const Setting<Owner, Target>& setting) {
    Target& target = owner.*setting.member;
    std::string help = setting.help;
    if (setting.rules.most < SettingRules::kUnlimited && !std::is_enum_v<Target> &&
        !std::is_same_v<Target, bool>)
      help += message("; from ", setting.rules.least, " to ", setting.rules.most);
    if constexpr (std::is_enum_v<Target>) help += message("; the default is ", to_string(target));
    if constexpr (std::is_arithmetic_v<Target> && !std::is_same_v<Target, bool>)
      help += message("; the default is ", target);
    using Value = typename decltype(std::optional(target))::value_type;
    CLI::Option* option = add_flag_of<Value>(command, flag_of(setting.name, setting.rules), target);
    option->description(help)->option_text(setting.placeholder)->group(group);
  });
}

/// Gives `owner` the value that `defaults` has, for each setting whose flag was not given.
template <typename Settings, typename Owner>
void fill_defaults(const CLI::App& command, const Settings& settings, const Owner& defaults, Owner& owner) {
  for_each_setting(settings, [&](const auto& setting) {
    if (command.count(flag_of(setting.name, setting.rules)) == 0)
      owner.*setting.member = defaults.*setting.member;
  });
}

/// Throws CLI::ValidationError unless the flags that were given, and the settings that are implied, fit
/// together.
template <typename Settings>
void check_flags(const CLI::App& command, const Settings& settings,
                 const std::set<std::string_view>& implied) {
  const auto spell = [](std::string_view name) { return flag_of(name); };
  const auto is_given = [&](std::string_view name) {
    return implied.contains(name) || command.count(flag_of(name)) > 0;
  };
  for_each_setting(settings, [&](const auto& setting) {
    const std::string flag = flag_of(setting.name, setting.rules);
    const std::string cause = conflict(setting.rules, is_given, spell);
    if (command.count(flag) > 0 && !cause.empty()) throw CLI::ValidationError(flag + cause);
  });
}

}  // namespace drrkit::app
