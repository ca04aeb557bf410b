// `__repr__` and `replace`, made from the names of a class's attributes.
#pragma once

#include <string>
#include <vector>

#include "python/binding/binding.hpp"

namespace drrkit::python {

/// Prints as `Name(attribute=value, ...)`, with long lists cut short.
void add_repr(nb::handle type, const std::vector<const char*>& names, bool omits_defaults = false);

/// `replace` and a repr, for a class whose attributes are its constructor's keywords.
template <typename Owner>
void add_keywords(nb::class_<Owner>& bound, const std::vector<const char*>& names,
                  bool omits_defaults = true) {
  const std::string signature =
      std::string("def replace(self, **changes: typing.Any) -> ") + nb::type_name(bound).c_str();
  bound.def(
      "replace",
      [names](nb::handle_t<Owner> self, const nb::kwargs& changes) {
        nb::dict keywords;
        for (const char* name : names) keywords[name] = self.attr(name);
        keywords.update(changes);
        return nb::cast<Owner>(self.type()(**keywords));
      },
      "changes"_a, nb::sig(signature.c_str()),
      "A copy in which the given keywords of the constructor have other values.");
  add_repr(bound, names, omits_defaults);
}

/// After every class is bound: the reprs of those that have no keywords to replace.
void add_reprs(nb::module_& module);

}  // namespace drrkit::python
