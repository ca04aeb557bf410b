#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "renderer/device/queue.hpp"
#include "renderer/device/texture.hpp"
#include "renderer/projector/sheared.cuh"

namespace drrkit {

/// A volume's sheared stacks on one device. They are made from the thin stacks of its StackTable.
class ShearedStacks {
 public:
  /// Nothing if the device cannot hold a stack of that shape.
  static std::optional<std::size_t> bytes_of(const Queue& queue, const kernels::ShearedStack& stack,
                                             int channels);

  static ShearedStacks for_probes() {
    ShearedStacks stacks;
    stacks.table_.serves_any_view = true;
    return stacks;
  }

  /// Builds the stack across `axis`, and waits for it.
  void add(const Queue& queue, const kernels::StackTable& plain, int channels, int axis,
           kernels::ShearedStack stack);

  /// Line integrals, without derivatives.
  template <typename Kind, typename T>
  void render(const Queue& queue, const kernels::StackTable& plain, int channels, const Kind& rays,
              const kernels::MarchOutputs<T>& outputs) const;

  const kernels::ShearedTable& table() const { return table_; }
  std::size_t bytes() const { return bytes_; }

 private:
  kernels::ShearedTable table_{};
  std::size_t bytes_ = 0;
  std::vector<cuda::Texture> textures_;
  std::vector<std::shared_ptr<void>> host_stacks_;
};

}  // namespace drrkit
