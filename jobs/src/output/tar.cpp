#include "jobs/src/output/tar.hpp"

#include <charconv>
#include <numeric>

namespace drrkit::jobs {
namespace {

constexpr std::size_t kBlock = 512;
constexpr std::size_t kSizeOffset = 124, kSizeDigits = 11;

}  // namespace

void append_to_tar(std::string& tar, std::string_view name, std::string_view bytes) {
  // A ustar header, without an owner or a time, so that every run writes the same bytes.
  std::string header(kBlock, '\0');
  const auto put = [&](std::size_t offset, std::string_view text) {
    header.replace(offset, text.size(), text);
  };
  const auto put_octal = [&](std::size_t offset, std::size_t digits, std::size_t value) {
    for (; digits > 0; value /= 8) header[offset + --digits] = static_cast<char>('0' + value % 8);
  };
  put(0, name);
  put_octal(100, 7, 0644);  // mode
  put_octal(108, 7, 0);     // owner
  put_octal(116, 7, 0);     // group
  put_octal(kSizeOffset, kSizeDigits, bytes.size());
  put_octal(136, 11, 0);  // time
  put(148, "        0");  // the checksum counts itself as blanks; then the type of a plain file
  put(257, "ustar");
  put(263, "00");  // version
  put_octal(148, 6, std::accumulate(header.begin(), header.end(), std::size_t{0}));
  header[154] = '\0';
  tar.append(header).append(bytes).append((kBlock - bytes.size() % kBlock) % kBlock, '\0');
}

std::string end_of_tar() {
  return std::string(2 * kBlock, '\0');
}

bool is_whole_tar(const io::InputFile& file) {
  for (std::uint64_t at = 0; at + 2 * kBlock <= file.size();) {
    const std::string digits = file.read(at + kSizeOffset, kSizeDigits);
    std::uint64_t size = 0;
    if (std::from_chars(digits.data(), digits.data() + kSizeDigits, size, 8).ec != std::errc())
      return at > 0 && at + 2 * kBlock == file.size() && file.read(at, 2 * kBlock) == end_of_tar();
    at += kBlock + (size + kBlock - 1) / kBlock * kBlock;
  }
  return false;
}

}  // namespace drrkit::jobs
