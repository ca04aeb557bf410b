#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "drrkit/renderer/deformation_model.hpp"
#include "registration/src/arena.hpp"
#include "registration/src/body.hpp"

namespace drrkit {

/// What a Registrar and its copies share.
class PreparedBodies {
 public:
  std::vector<registration::RigidBody> bodies;
  /// By their index in `bodies`: those that are boxes cut from a CT, without their cut faces.
  std::map<std::size_t, registration::RigidBody> cut_out;
  std::size_t groups = 0;                             ///< the first so many bodies are structures of one CT
  std::optional<registration::RigidBody> background;  ///< the rest of that CT
  std::optional<DeformationModel> model;              ///< only for a deformable fit
  Device device;

  /// Keeps `arena`, and returns the one that it kept before. So a search reuses the last one's memory, and
  /// one that runs beside another gets an empty arena.
  registration::Arena exchange_arena(registration::Arena arena) const {
    const std::lock_guard lock(mutex_);
    return std::exchange(spare_, std::move(arena));
  }

 private:
  mutable registration::Arena spare_;
  mutable std::mutex mutex_;
};

}  // namespace drrkit
