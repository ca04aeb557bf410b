#include "tests/io/exercise.hpp"
#include "tests/io/fixture.hpp"
#include "tests/io/samples/corpus.hpp"

namespace drrkit::test {
namespace {

using Damage = Files;

TEST_F(Damage, AFileCutAtAnyPointIsRefusedIfItDeclaresItsLength) {
  for (const Sample& sample : corpus()) {
    const std::string name = sample.parser + '-' + sample.name + '/' + sample.name;
    ASSERT_GT(exercise(sample.parser, put(name, sample.bytes)), 0) << name;
    for (std::size_t length = 0; length < sample.bytes.size(); ++length) {
      const int accepted = exercise(sample.parser, put(name, sample.bytes.substr(0, length)));
      ASSERT_FALSE(sample.declares_length && accepted > 0)
          << name << " at " << length << " of " << sample.bytes.size();
    }
  }
}

TEST_F(Damage, RandomChangesGiveASoundResultOrOneLineAndNoChatter) {
  Random random(11);
  ::testing::internal::CaptureStdout();
  for (const Sample& sample : corpus()) {
    for (int trial = 0; trial < 150; ++trial) {
      std::string bytes = sample.bytes;
      for (int changes = random.integer(1, 3); changes > 0; --changes) {
        // Half of them near the end, where a DICOM file has its compressed pixels.
        const int last = static_cast<int>(bytes.size()) - 1;
        const int at = random.integer(trial % 2 == 0 ? 0 : std::max(0, last - 250), last);
        const int kind = random.integer(0, 5);
        if (kind == 0) bytes.erase(at, 1);
        if (kind == 1) bytes.insert(at, 1, bytes[random.integer(0, last)]);
        if (kind == 2) bytes[at] = "\0\xFF\x7F-9,\n\""[random.integer(0, 7)];
        if (kind > 2) bytes[at] = static_cast<char>(bytes[at] ^ 1 << random.integer(0, 7));
      }
      const auto file = put(sample.parser + '-' + sample.name + '/' + sample.name, bytes);
      EXPECT_NO_THROW(exercise(sample.parser, file)) << file << ", trial " << trial;
    }
  }
  EXPECT_EQ(::testing::internal::GetCapturedStdout(), "");
}

}  // namespace
}  // namespace drrkit::test
