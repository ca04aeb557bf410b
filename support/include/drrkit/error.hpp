#pragma once

#include <stdexcept>

#include "drrkit/api.hpp"

namespace drrkit {

/// The base of all that drrkit throws. `what()` names the cause, and the remedy where there is one.
class DRRKIT_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A value that a function cannot accept.
class DRRKIT_API InvalidArgument : public Error {
 public:
  using Error::Error;
};

/// A file that cannot be read, trusted or written.
class DRRKIT_API FileError : public Error {
 public:
  using Error::Error;
};

/// A GPU, its driver or NVRTC is absent, or has refused a call.
class DRRKIT_API DeviceError : public Error {
 public:
  using Error::Error;
};

}  // namespace drrkit
