#include "renderer/physics/view_settings.hpp"

#include "renderer/physics/settings.hpp"

namespace drrkit {

void VaryingSetting::check(int view, std::span<const double> numbers) const {
  try {
    require_that(numbers.size() == common.size(), name, " has ", numbers.size(), " numbers, but needs ",
                 common.size());
    check_range(name, numbers, rules);
    if (name == "collimation") check_blades(numbers);
    if (name == "shutter") check_shutter(numbers);
    if (name == "window") check_window(numbers);
  } catch (const InvalidArgument& error) {
    throw InvalidArgument(message("view ", view, ": ", error.what()));
  }
}

template <typename Settings, typename Owner>
void VaryingSettings::add(const Settings& settings, const Owner& owner, bool is_off) {
  for_each_setting(settings, [&]<typename Value>(const Setting<Owner, Value>& setting) {
    if (!setting.rules.varies) return;
    const Value& value = owner.*setting.member;
    if constexpr (std::is_arithmetic_v<Value> || std::is_enum_v<Value>) {
      settings_.push_back({setting.name, setting.rules, {static_cast<double>(value)}, is_off});
    } else if constexpr (std::is_same_v<Value, std::optional<double>>) {
      settings_.push_back({setting.name, setting.rules, {value.value_or(0)}, !value});
    } else if constexpr (requires { value.begin(); }) {
      settings_.push_back({setting.name, setting.rules, {value.begin(), value.end()}, is_off});
    }
  });
}

VaryingSettings::VaryingSettings(const Display& display) {
  add(kDisplaySettings, display);
}

VaryingSettings::VaryingSettings(const Physics& physics, std::vector<double> densities,
                                 std::vector<double> tool_shapes) {
  add(kPhysicsSettings, physics);
  add(kDetectorSettings, physics.detector);
  add(kDisplaySettings, physics.display.value_or(Display{}), !physics.display);
  const bool has_no_densities = densities.empty();
  settings_.push_back({"densities", kDensityRules, std::move(densities), has_no_densities});
  const bool has_no_shapes = tool_shapes.empty();
  settings_.push_back({"tool_shapes", {}, std::move(tool_shapes), has_no_shapes});
  for (VaryingSetting& setting : settings_) {
    if (setting.name == "grid_factor") setting.is_off = !physics.scatter;
    if (setting.name != "blur") continue;
    // A workspace has room for the physics' own.
    setting.rules.most = physics.detector.blur;
    setting.is_off = physics.detector.blur == 0;
  }
}

const VaryingSetting& VaryingSettings::at(std::string_view name) const {
  const auto found = std::ranges::find(settings_, name, &VaryingSetting::name);
  if (found != settings_.end()) return *found;
  std::string names;
  for (const VaryingSetting& each : settings_) names += message(names.empty() ? "" : ", ", each.name);
  throw InvalidArgument(
      message("'", name, "' is no setting that a view can have its own of; those are ", names));
}

const VaryingSetting& VaryingSettings::to_vary(std::string_view name) const {
  const VaryingSetting& setting = at(name);
  require_that(!setting.is_off, "a view cannot have its own ", name,
               " unless the simulator is made with that setting, or for a display's setting with a display",
               name.starts_with("grid_") ? "; a grid also needs scatter" : "");
  return setting;
}

std::size_t VaryingSettings::number_count() const {
  std::size_t count = 0;
  for (const VaryingSetting& setting : settings_) count += setting.common.size();
  return count;
}

template <typename T>
ViewSettings<T>::ViewSettings(const VaryingSettings& varying, const std::map<std::string, Array>& given,
                              Device device, int views)
    : varying_(varying), given_(given) {
  for (const auto& [name, array] : given) {
    const VaryingSetting& setting = varying.to_vary(name);
    const std::int64_t width = std::ssize(setting.common);
    const bool has_width = array.rank() == 2 ? array.size(1) == width : array.rank() == 1 && width == 1;
    require_that(
        has_width && array.size(0) == views && array.type() == Scalar::of<T>() && array.device() == device,
        name, " must be ",
        (width == 1 ? Array(static_cast<T*>(nullptr), {views}, device)
                    : Array(static_cast<T*>(nullptr), {views, width}, device))
            .describe(),
        ", but is ", array.describe());
    std::vector<double> numbers(width);
    for (int view = 0; view < views && !device.is_cuda(); ++view) {
      for (int n = 0; n < width; ++n) {
        // A limit may round to just beyond itself.
        const T value = table(name).at(view, n, 0);
        const SettingRules& rules = setting.rules;
        numbers[n] = value == static_cast<T>(rules.least)  ? rules.least
                     : value == static_cast<T>(rules.most) ? rules.most
                                                           : value;
      }
      setting.check(view, numbers);
    }
  }
}

template <typename T>
kernels::Matrices<T> ViewSettings<T>::table(const std::string& name) const {
  const auto found = given_.find(name);
  if (found == given_.end()) return {};
  const Array& array = found->second;
  return {array.data<T>(), array.stride(0), array.stride(-1), 0};
}

template <typename T>
kernels::Varying<T> ViewSettings<T>::element(const std::string& name, int index) const {
  const kernels::Matrices<T> own = table(name);
  return {{own.data != nullptr ? own.data + index * own.row_stride : nullptr, own.view_stride},
          static_cast<T>(varying_.at(name).common[index])};
}

template class ViewSettings<float>;
template class ViewSettings<double>;

}  // namespace drrkit
