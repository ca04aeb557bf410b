// The libFuzzer targets, one for each parser: fuzz_io --parser=NAME FOLDER. See scripts/fuzz.
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <set>

#include "tests/io/exercise.hpp"
#include "tests/io/samples/corpus.hpp"

namespace {

namespace fs = std::filesystem;

std::string parser;
fs::path input;

}  // namespace

/// Puts the parser's samples into FOLDER as seeds. Without a parser, lists them all.
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  const std::string flag = "--parser=";
  if (*argc > 2 && std::string((*argv)[1]).starts_with(flag)) parser = (*argv)[1] + flag.size();
  std::set<std::string> parsers;
  for (const drrkit::test::Sample& sample : drrkit::test::corpus()) {
    parsers.insert(sample.parser);
    if (sample.parser != parser) continue;
    const fs::path given = (*argv)[2];  // or one input, to replay it
    if (fs::is_directory(given)) std::ofstream(given / sample.name) << sample.bytes;
    // Alone in its folder, since a DICOM slice brings its neighbours.
    if (input.empty()) input = fs::temp_directory_path() / ("drrkit-fuzz-" + parser) / sample.name;
  }
  if (input.empty()) {
    for (const std::string& name : parsers) std::cout << name << '\n';
    std::exit(parser.empty() ? 0 : 2);
  }
  fs::create_directories(input.parent_path());
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fs::remove(input);  // ext4 would flush a file that is overwritten
  std::ofstream(input).write(reinterpret_cast<const char*>(data), static_cast<std::streamsize>(size));
  drrkit::test::exercise(parser, input);
  return 0;
}
