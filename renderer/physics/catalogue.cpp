// The materials that have names, and the text that names one.
#include <algorithm>

#include "renderer/physics/elements.hpp"
#include "renderer/physics/notation.hpp"
#include "support/made_once.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace drrkit {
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
  return made_once([] {
    std::vector<Entry> read;
    for (std::string_view row : tables::rows(tables::materials())) {
      std::string_view names = tables::take_word(row);
      const std::vector<double> values = tables::numbers(row);
      Material::Composition composition;
      for (size_t i = 1; i < values.size(); i += 2) composition.emplace_back(values[i], values[i + 1]);
      const Material material(std::string(names.substr(0, names.find(','))), composition, values[0]);
      while (!names.empty()) {
        const std::string_view name = tables::take_word(names, ',');
        read.push_back({name, key_of(name), material});
      }
    }
    int z = 0;
    for (const Element& element : elements()) {
      const Material material(std::string(element.name), {{++z, 1}}, element.density);
      for (const auto name : {element.name, element.symbol}) read.push_back({name, key_of(name), material});
    }
    return read;
  });
}

/// By the name as it is spelt, or by its key. Null if there is none.
template <typename Text>
const Material* find_material(Text Entry::*by, std::string_view text) {
  const auto found = std::ranges::find(entries(), text, by);
  return found == entries().end() ? nullptr : &found->material;
}

/// The name that was probably meant, or none.
std::string_view nearest_name(std::string_view name) {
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

/// Case tells a formula from a name: "TiN" is no tin, and "CO" no cobalt, but "SKIN" is skin.
bool reads_as_formula(std::string_view text) {
  const auto is_lower = [](char c) { return c >= 'a' && c <= 'z'; };
  const auto is_upper = [](char c) { return c >= 'A' && c <= 'Z'; };
  const bool is_all_capitals = text.size() > 2 && std::none_of(text.begin(), text.end(), is_lower);
  return !is_all_capitals && std::count_if(text.begin(), text.end(), is_upper) > 1;
}

}  // namespace

Material Material::parse(std::string_view text) {
  text = trim(text);
  // A plus sign after a digit and an e is an exponent's.
  for (size_t plus = text.find('+'); plus != std::string_view::npos; plus = text.find('+', plus + 1)) {
    if (plus > 1 && (text[plus - 1] | 32) == 'e' && text[plus - 2] >= '0' && text[plus - 2] <= '9') continue;
    require_that(text.size() <= 1000, "a material has too many parts");
    const Material first = parse(text.substr(0, plus)), rest = parse(text.substr(plus + 1));
    const std::pair<Material, double> parts[] = {{first, first.density_}, {rest, rest.density_}};
    const Material sum = mixture(parts, first.density_ + rest.density_);
    return {std::string(text), sum.composition_, sum.density_};
  }
  const size_t at = text.find('@');
  const std::string_view name = trim(text.substr(0, at));
  std::optional<double> density;
  if (at != std::string_view::npos) {
    density = parse_quantity(text.substr(at + 1), "g/cm^3");
    if (!density) {
      throw InvalidArgument(message("in the material '", text,
                                    "', a density in g/cm^3 must follow the @, as in '", name, "@1.5'"));
    }
  }

  const Material* known = find_material(&Entry::name, name);
  const std::optional<Composition> formula = known != nullptr ? std::nullopt : parse_formula(name);
  if (known == nullptr && !(formula && reads_as_formula(name)))
    known = find_material(&Entry::key, key_of(name));
  if (known != nullptr) return density ? Material(std::string(text), known->composition_, *density) : *known;
  if (formula && density) return {std::string(text), *formula, *density};
  if (formula) {
    throw InvalidArgument(
        message("the formula '", name, "' needs its density in g/cm^3, as in '", name, "@1.5'"));
  }
  const std::string_view meant = nearest_name(name);
  throw InvalidArgument(message(
      "there is no material '", name, "'", meant.empty() ? "." : message("; did you mean '", meant, "'?"),
      " Give a name such as 'bone' or 'steel', an element such as 'Ti', or a formula "
      "with its density such as 'CaCO3@2.71'"));
}

std::vector<std::string> Material::names() {
  std::vector<std::string> names;
  for (const auto& [name, key, material] : entries()) {
    if (name == material.name() && material.composition().size() > 1) names.emplace_back(name);
  }
  for (const Element& element : elements()) names.emplace_back(element.name);
  return names;
}

}  // namespace drrkit
