// The settings that each view of a batch may have its own value of.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "drrkit/renderer/physics.hpp"
#include "renderer/device/arrays.cuh"
#include "support/setting.hpp"

namespace drrkit {

struct VaryingSetting {
  std::string_view name;
  SettingRules rules;
  std::vector<double> common;  ///< its numbers where a view gives none; zeros if it is off
  bool is_off = false;         ///< nothing is prepared for it, so no view can give it

  /// Throws InvalidArgument unless a view may have these numbers.
  void check(int view, std::span<const double> numbers) const;
};

class VaryingSettings {
 public:
  explicit VaryingSettings(const Display& display);
  /// `densities` are the factors of the scene's structures, and `tool_shapes` its flexible tools at rest.
  VaryingSettings(const Physics& physics, std::vector<double> densities, std::vector<double> tool_shapes);

  /// Throws InvalidArgument if there is no such setting.
  const VaryingSetting& at(std::string_view name) const;
  /// The same, and also if it is off.
  const VaryingSetting& to_vary(std::string_view name) const;
  /// The numbers that all of them have for one view.
  std::size_t number_count() const;

 private:
  template <typename Settings, typename Owner>
  void add(const Settings& settings, const Owner& owner, bool is_off = false);

  std::vector<VaryingSetting> settings_;
};

/// Those of one call, as the kernels take them.
template <typename T>
class ViewSettings {
 public:
  /// Checks the arrays, and on the CPU their values. `varying` and `given` must outlive it.
  ViewSettings(const VaryingSettings& varying, const std::map<std::string, Array>& given, Device device,
               int views);

  bool is_given(const std::string& name) const { return !given_.empty() && given_.contains(name); }
  kernels::Varying<T> operator[](const std::string& name) const { return element(name, 0); }
  /// For an optional setting: `otherwise` in every view if it is off.
  kernels::Varying<T> value_or(const std::string& name, T otherwise) const {
    return varying_.at(name).is_off ? kernels::Varying<T>{{}, otherwise} : element(name, 0);
  }
  kernels::Varying<T> element(const std::string& name, int index) const;
  /// [view, element, 0], with null data if it is not given.
  kernels::Matrices<T> table(const std::string& name) const;

 private:
  const VaryingSettings& varying_;
  const std::map<std::string, Array>& given_;
};

}  // namespace drrkit
