#include "python/binding/reprs.hpp"

namespace drrkit::python {

void add_repr(nb::handle type, const std::vector<const char*>& names, bool omits_defaults) {
  const auto describe = [names, omits_defaults](nb::handle self) {
    const nb::object brief = nb::module_::import_("reprlib").attr("Repr")();
    brief.attr("maxlist") = 4;
    brief.attr("maxother") = brief.attr("maxstring") = 1000;
    const nb::object usual = omits_defaults ? self.type()() : nb::none();
    nb::list parts;
    for (const char* name : names) {
      const nb::object value = self.attr(name);
      if (!omits_defaults || !nb::repr(value).equal(nb::repr(usual.attr(name))))
        parts.append(nb::str("{}={}").format(name, brief.attr("repr")(value)));
    }
    return nb::str("{}({})").format(self.type().attr("__name__"), nb::str(", ").attr("join")(parts));
  };
  nb::cpp_function_def(describe, nb::scope(type), nb::name("__repr__"), nb::is_method(),
                       nb::sig("def __repr__(self) -> str"));
}

void add_reprs(nb::module_& module) {
  add_repr(module.attr("BatchSummary"), {"total", "found", "written", "skipped", "nbytes", "complete"});
  add_repr(module.attr("Body"), {"volume", "labels", "materials", "densities", "landmarks"});
  add_repr(module.attr("BodyFit"),
           {"matched", "converged", "score", "uncertainty", "free_directions", "rivals"});
  add_repr(module.attr("Grid"), {"size", "spacing", "centre"});
  add_repr(module.attr("LiveBody"), {"grid", "materials"});
  add_repr(module.attr("Phantom"), {"ct", "label_names", "landmarks"});
  add_repr(module.attr("Scene"), {"bodies", "tools", "targets", "live"});
  add_repr(module.attr("Tool"), {"name", "mesh", "material", "displaces"});
  add_repr(module.attr("Uncertainty"), {"mm", "translation", "rotation"});
}

}  // namespace drrkit::python
