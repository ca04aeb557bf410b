#include "io/src/text/json.hpp"

#include <cmath>
#include <nlohmann/json.hpp>
#include <set>
#include <tuple>

#include "io/common/refusal.hpp"
#include "support/text.hpp"

namespace drrkit::io {
namespace {

void flatten(const Json& value, const std::string& key, std::vector<double>& numbers) {
  if (value.is_number()) {
    numbers.push_back(value.get<double>());
  } else if (value.is_array()) {
    for (const Json& element : value) {
      if (element.size() != value[0].size()) refuse("the rows of '", key, "' differ in length");
      flatten(element, key, numbers);
    }
  } else if (value.is_object() && value.contains("data")) {  // as OpenCV's FileStorage writes a matrix
    flatten(value["data"], key, numbers);
  } else {
    refuse("'", key, "' holds a JSON ", value.type_name(), " where a finite number belongs");
  }
}

}  // namespace

bool is_json_object(std::string_view text) {
  return trim(text).starts_with('{') || trim(text).starts_with("//") || trim(text).starts_with("/*");
}

Json parse_json(std::string_view text) {
  constexpr int kMaxNesting = 32;  // `flatten` takes a recursive call for each level
  std::vector<std::set<std::string>> keys;
  const auto watch = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth > kMaxNesting) refuse("its JSON is nested too deeply");
    if (event == Json::parse_event_t::object_start) keys.emplace_back();
    if (event == Json::parse_event_t::object_end) keys.pop_back();
    if (event == Json::parse_event_t::key && !keys.back().insert(parsed.get<std::string>()).second) {
      refuse("the key '", printable(parsed.get<std::string>()), "' stands twice");
    }
    return event == Json::parse_event_t::object_start || event == Json::parse_event_t::array_start ||
           event == Json::parse_event_t::key;
  };
  try {
    // With a callback, the parser searches an array after each object in it. So that pass keeps nothing.
    std::ignore = Json::parse(text, watch, true, true);
    return Json::parse(text, nullptr, true, true);
  } catch (const Json::parse_error& error) {
    const std::string_view before = text.substr(0, std::max<std::size_t>(error.byte, 1) - 1);
    if (before.size() == text.size()) refuse("its JSON ends early; is it cut short, or a bracket missing?");
    const std::size_t start =
        before.size() - std::min<std::size_t>(before.size() - (before.rfind('\n') + 1), 20);
    refuse("line ", std::ranges::count(before, '\n') + 1, " is not valid JSON near '",
           printable(trim(text.substr(start, text.find('\n', before.size()) - start)), 40),
           "'; JSON needs double quotes and decimal points, and allows no NaN and no trailing comma");
  } catch (const Json::exception&) {
    refuse("it holds a number that is too large");
  }
}

const Json& member(const Json& object, std::string_view key) {
  if (object.contains(key)) return object[key];
  for (auto entry = object.begin(); object.is_object() && entry != object.end(); ++entry) {
    if (lower(trim(entry.key())) == lower(key))
      refuse("the key '", entry.key(), "' must be spelled '", key, "'");
  }
  refuse("the key '", key, "' is missing");
}

std::string text_at(const Json& object, const std::string& key, const std::string& otherwise) {
  if (!object.contains(key)) return otherwise;
  if (!object[key].is_string()) refuse("'", key, "' must be text");
  return object[key].get<std::string>();
}

double number_at(const Json& object, const std::string& key) {
  return numbers_at(object, key, 1)[0];
}

int integer_at(const Json& object, const std::string& key) {
  const double value = number_at(object, key);
  if (value != std::round(value) || std::abs(value) > 2e9) {
    refuse("'", key, "' is ", value, "; it must be a whole number of sensible size");
  }
  return static_cast<int>(value);
}

std::vector<double> numbers_at(const Json& object, const std::string& key) {
  std::vector<double> numbers;
  flatten(member(object, key), key, numbers);
  return numbers;
}

std::vector<double> numbers_at(const Json& object, const std::string& key, std::size_t count) {
  std::vector<double> numbers = numbers_at(object, key);
  if (numbers.size() != count)
    refuse("'", key, "' holds ", numbers.size(), " numbers, and must hold ", count);
  return numbers;
}

}  // namespace drrkit::io
