// A motion as an ITK transform.
#include "drrkit/io/result_file.hpp"
#include "io/common/input.hpp"
#include "io/common/numbers.hpp"
#include "support/atomic_file.hpp"

namespace drrkit {

void write_transform(const std::filesystem::path& path, const Pose& motion) {
  if (!io::has_ending(path, ".tfm") && !io::has_ending(path, ".txt")) {
    throw_unwritable(path, "an ITK transform must end in .tfm or .txt");
  }
  const Pose back = motion.inverse();
  std::string numbers;
  for (int at = 0; at < 12; ++at)
    numbers += ' ' + io::format_number(at < 9 ? back.rotation()(at / 3, at % 3)
                                              : back.translation().eigen()[at - 9]);
  write_atomically(
      path,
      message(
          "#Insight Transform File V1.0\n#Transform 0\nTransform: AffineTransform_double_3_3\nParameters:",
          numbers, "\nFixedParameters: 0 0 0\n"));
}

}  // namespace drrkit
