#include "python/binding/reprs.hpp"

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace drrkit;
  using namespace drrkit::python;
  // Objects that a script keeps until the interpreter exits are no leak.
  nb::set_leak_warnings(false);
  module.attr("VERSION") = DRRKIT_VERSION;

  // Each is also the built-in exception that a Python program would expect. Later ones are tried first.
  const nb::exception<Error> error(module, "Error", PyExc_Exception);
  const auto also = [&](PyObject* built_in) { return nb::make_tuple(error, nb::handle(built_in)); };
  const nb::exception<InvalidArgument> invalid(module, "InvalidArgument", also(PyExc_ValueError));
  const nb::exception<FileError> file(module, "FileError", also(PyExc_OSError));
  const nb::exception<DeviceError> device(module, "DeviceError", also(PyExc_RuntimeError));
  error.doc() = "The base class of all of drrkit's own errors.";
  invalid.doc() = "An argument is wrong; the message names it, and what is allowed. It is also a ValueError.";
  file.doc() =
      "A file cannot be read or written; the message names it, and the cause. It is also an OSError.";
  device.doc() = "The GPU cannot be used, or a call on it failed. It is also a RuntimeError.";

  watch_signals();
  bind_points(module);
  bind_volumes(module);
  bind_labels(module);
  bind_cameras(module);
  bind_io(module);
  bind_spectra(module);
  bind_physics(module);
  bind_scenes(module);
  bind_deformation(module);
  bind_renderer(module);
  bind_projection(module);
  bind_simulator(module);
  bind_imaging(module);
  bind_jobs(module);
  bind_registration(module);
  bind_reference(module);
  add_reprs(module);
}
