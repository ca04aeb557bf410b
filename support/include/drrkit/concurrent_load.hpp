#pragma once

#include "drrkit/api.hpp"

namespace drrkit {

struct ConcurrentLoads;

/// Put one on the stack of each thread that reads and prepares volumes beside other such threads, as a
/// Sampler does. Each then starts threads for its share of the cores alone, and a new volume takes the host
/// memory of those that they have dropped. That memory is freed when the last of them ends. No result
/// changes.
class DRRKIT_API ConcurrentLoad {
 public:
  ConcurrentLoad();
  ConcurrentLoad(const ConcurrentLoad&) = delete;
  ConcurrentLoad& operator=(const ConcurrentLoad&) = delete;
  ~ConcurrentLoad();

 private:
  friend ConcurrentLoads;

  // It is exported, so all of drrkit's libraries see one.
  static inline thread_local ConcurrentLoads* current_ = nullptr;

  ConcurrentLoads* outer_ = current_;
};

}  // namespace drrkit
