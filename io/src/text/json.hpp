// JSON whose faults are refused in the user's terms: by line, or by key.
#pragma once

#include <Eigen/Core>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace drrkit::io {

using Json = nlohmann::json;

/// Whether decoded text is meant as a JSON object.
bool is_json_object(std::string_view text);

/// Allows comments, and refuses a key that stands twice.
Json parse_json(std::string_view text);

const Json& member(const Json& object, std::string_view key);
std::string text_at(const Json& object, const std::string& key, const std::string& otherwise);
double number_at(const Json& object, const std::string& key);
int integer_at(const Json& object, const std::string& key);

/// The numbers under `key`, row by row, however they are nested: tensors carry a batch of one.
std::vector<double> numbers_at(const Json& object, const std::string& key);
std::vector<double> numbers_at(const Json& object, const std::string& key, std::size_t count);

template <int Rows, int Columns>
Eigen::Matrix<double, Rows, Columns> matrix_at(const Json& object, const std::string& key) {
  const std::vector<double> values = numbers_at(object, key, std::size_t{Rows} * Columns);
  return Eigen::Map<const Eigen::Matrix<double, Columns, Rows>>(values.data()).transpose();
}

}  // namespace drrkit::io
