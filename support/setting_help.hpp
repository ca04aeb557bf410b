// A declared setting in full sentences, for docstrings and for the manual.
#pragma once

#include "support/setting.hpp"

namespace drrkit {

inline std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return text;
}

/// Its help, with its choices or its range and unit.
template <typename Owner, typename Value>
std::string help_of(const Setting<Owner, Value>& setting) {
  // In a docstring, Napoleon would take what stands before a colon for the attribute's type.
  const std::string help = replaced(setting.help, ": ", ", ");
  const std::string_view placeholder = setting.placeholder;
  if constexpr (std::is_enum_v<Value>) {
    return message(help, ". It is '", replaced(setting.placeholder, "|", "' or '"), "'.");
  } else if (std::is_same_v<Value, bool> || setting.rules.most == SettingRules::kUnlimited) {
    return message(help, placeholder == "DEG" ? ", in degrees." : ".");
  } else {
    const char* subject = placeholder.find(',') == std::string_view::npos ? "It" : "Each";
    const char* unit = placeholder == "MM"    ? " mm"
                       : placeholder == "DEG" ? " degrees"
                       : placeholder == "KEV" ? " keV"
                       : placeholder == "KV"  ? " kV"
                                              : "";
    return message(help, ". ", subject, " is from ", setting.rules.least, " to ", setting.rules.most, unit,
                   '.');
  }
}

}  // namespace drrkit
