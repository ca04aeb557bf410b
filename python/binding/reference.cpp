// What the manual's reference takes from the declarations.
#include "jobs/common/schema.hpp"
#include "python/binding/binding.hpp"

namespace drrkit::python {

void bind_reference(nb::module_& module) {
  using Keys = std::vector<std::tuple<std::string, std::string>>;
  module.def(
      "job_keys",
      [] {
        std::vector<std::tuple<std::string, std::string, Keys>> sections;
        for (const jobs::Section& section : jobs::schema()) {
          Keys keys;
          for (const jobs::Key& key : section.keys) keys.emplace_back(key.name, key.help);
          sections.emplace_back(section.name, section.help, keys);
        }
        return sections;
      },
      "Each section of a job file, with its help and its keys.");
}

}  // namespace drrkit::python
