#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace drrkit::jobs {

using Json = nlohmann::ordered_json;

/// With a line feed at its end. A name that is not UTF-8 does not stop it.
inline std::string dump(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace) + '\n';
}

/// For a key that `object` lacks. Its operator[] would search all of its keys.
inline void append(Json& object, const std::string& key, Json value) {
  if (object.is_null()) object = Json::object();
  object.get_ref<Json::object_t&>().emplace_back(key, std::move(value));
}

}  // namespace drrkit::jobs
