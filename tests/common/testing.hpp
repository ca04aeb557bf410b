// What tests of every library share.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <random>
#include <string>
#include <string_view>

#include "drrkit/error.hpp"
#include "drrkit/geometry/pose.hpp"

namespace drrkit::test {

/// A path under DRRKIT_TEST_DATA, which holds real scans and reference images.
inline std::filesystem::path shared_data(const std::filesystem::path& relative) {
  const char* folder = std::getenv("DRRKIT_TEST_DATA");
  return std::filesystem::path(folder != nullptr ? folder : "../shared") / relative;
}

#define SKIP_UNLESS_EXISTS(path) \
  if (!std::filesystem::exists(path)) GTEST_SKIP() << (path) << " is absent; set DRRKIT_TEST_DATA"

#define EXPECT_ERROR(statement, Type, text) \
  EXPECT_THAT([&] { statement; }, ::testing::ThrowsMessage<Type>(::testing::HasSubstr(text)))

/// A new folder, removed with its contents at the end of the scope.
class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::string pattern = (std::filesystem::temp_directory_path() / "drrkit-test-XXXXXX").string();
    if (mkdtemp(pattern.data()) == nullptr) throw FileError("cannot make " + pattern);
    path_ = pattern;
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }
  std::ptrdiff_t entry_count() const { return std::distance(std::filesystem::directory_iterator(path_), {}); }

 private:
  std::filesystem::path path_;
};

/// Sets an environment variable until the end of the scope.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value) : name_(name) {
    if (const char* old = std::getenv(name)) old_ = old;
    setenv(name, value.c_str(), 1);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { old_.empty() ? unsetenv(name_) : setenv(name_, old_.c_str(), 1); }

 private:
  const char* name_;
  std::string old_;
};

inline std::string read_bytes(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

inline void write_bytes(const std::filesystem::path& path, std::string_view bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

/// Seeded random geometry.
class Random {
 public:
  explicit Random(unsigned seed) : engine_(seed) {}

  double uniform(double low, double high) { return std::uniform_real_distribution(low, high)(engine_); }
  int integer(int low, int high) { return std::uniform_int_distribution(low, high)(engine_); }
  Vector3D vector(double reach) {
    return {uniform(-reach, reach), uniform(-reach, reach), uniform(-reach, reach)};
  }
  Point3D point(double reach) { return Point3D{} + vector(reach); }
  Pose pose(double reach) {
    const Vector3D axis = vector(1);
    const Pose turn = Pose::from_axis_angle(axis, uniform(-180, 180));
    return Pose::from_translation(vector(reach)) * turn;
  }

 private:
  std::mt19937 engine_;
};

}  // namespace drrkit::test
