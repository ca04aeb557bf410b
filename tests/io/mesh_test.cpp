// tests/python/test_meshes.py has the other formats.
#include "drrkit/io/mesh_file.hpp"
#include "tests/io/fixture.hpp"

namespace drrkit::test {
namespace {

using MeshFiles = Files;

TEST_F(MeshFiles, UnsignedIndicesOfAVtpUseAllSixteenBits) {
  // A tetrahedron whose apex is the last of many points.
  constexpr std::size_t kApex = 40000;
  std::vector<float> points(3 * (kApex + 1));
  points[3] = points[7] = points.back() = 6;
  const std::vector<std::size_t> corners = {0, 2, 1, 0, 1, kApex, 1, 2, kApex, 0, kApex, 2};
  const auto block = [](const std::string& bytes) {
    return packed<std::uint32_t, std::size_t>({bytes.size()}) + bytes;
  };
  const std::string first = block(packed<float>(points));
  const std::string file = message(
      R"(<VTKFile><PolyData><Piece NumberOfPoints=")", kApex + 1, R"("><Points>)",
      R"(<DataArray type="Float32" format="appended" offset="0"/></Points><Polys>)",
      R"(<DataArray Name="connectivity" type="UInt16" format="appended" offset=")", first.size(), R"("/>)",
      R"(<DataArray Name="offsets" format="ascii">3 6 9 12</DataArray></Polys></Piece></PolyData>)",
      R"(<AppendedData encoding="raw">_)", first, block(packed<std::uint16_t>(corners)));
  EXPECT_NEAR(read_mesh(put("a.vtp", file)).volume(), 36, 1e-9);
}

}  // namespace
}  // namespace drrkit::test
