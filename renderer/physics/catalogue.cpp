#include "renderer/physics/catalogue.hpp"

#include <algorithm>

#include "renderer/physics/elements.hpp"
#include "support/text.hpp"

namespace drrkit::catalogue {
namespace {

struct Entry {
  std::string_view name;
  std::string key;
  Material material;
};

/// In lower case, without separators, and in one spelling.
std::string key_of(std::string_view name) {
  std::string key = lower(name);
  std::erase_if(key, [](char c) { return c == ' ' || c == '_' || c == '-'; });
  using Spelling = std::pair<std::string_view, std::string_view>;
  for (const auto& [other, ours] :
       {Spelling{"aluminum", "aluminium"}, {"cesium", "caesium"}, {"sulph", "sulf"}}) {
    if (const size_t at = key.find(other); at != std::string::npos) key.replace(at, other.size(), ours);
  }
  return key;
}

const std::vector<Entry>& entries() {
  static const std::vector<Entry> all = [] {
    std::vector<Entry> read;
    for (std::string_view row : tables::rows(tables::materials())) {
      const std::string_view names = tables::take_word(row);
      const std::vector<double> values = tables::numbers(row);
      Material::Composition composition;
      for (size_t i = 1; i < values.size(); i += 2) composition.emplace_back(values[i], values[i + 1]);
      const Material material(std::string(names.substr(0, names.find(','))), composition, values[0]);
      for (size_t start = 0; start < names.size(); start += read.back().name.size() + 1) {
        const std::string_view name = names.substr(start, names.find(',', start) - start);
        read.push_back({name, key_of(name), material});
      }
    }
    int z = 0;
    for (const Element& element : elements()) {
      const Material material(std::string(element.name), {{++z, 1}}, element.density);
      for (const auto name : {element.name, element.symbol}) read.push_back({name, key_of(name), material});
    }
    return read;
  }();
  return all;
}

}  // namespace

const Material* find(std::string_view name) {
  for (const Entry& entry : entries()) {
    if (entry.name == name) return &entry.material;
  }
  return nullptr;
}

const Material* find_loosely(std::string_view name) {
  const std::string key = key_of(name);
  for (const Entry& entry : entries()) {
    if (entry.key == key) return &entry.material;
  }
  return nullptr;
}

std::string_view nearest(std::string_view name) {
  const std::string key = key_of(name.substr(0, 64));
  std::string_view best;
  size_t least = 2 + key.size() / 4;
  for (const Entry& entry : entries()) {
    if (entry.key.size() < 3 || key.size() < 3) continue;
    const bool part = entry.key.find(key) != std::string::npos || key.starts_with(entry.key);
    const size_t distance = std::min(edit_distance(key, entry.key), part ? 2 : least);
    if (distance < least) {
      least = distance;
      best = entry.name;
    }
  }
  return best;
}

std::vector<std::string> compound_names() {
  std::vector<std::string> names;
  for (const Entry& entry : entries()) {
    if (entry.name == entry.material.name() && entry.material.composition().size() > 1) {
      names.emplace_back(entry.name);
    }
  }
  return names;
}

}  // namespace drrkit::catalogue
