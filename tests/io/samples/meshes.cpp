#include "tests/io/samples/meshes.hpp"

#include "tests/io/samples/arrays.hpp"

namespace drrkit::test {

void add_meshes(std::vector<Sample>& samples) {
  const std::vector<int> points = {0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1};
  const std::vector<int> faces = {3, 0, 2, 1, 3, 0, 1, 3, 3, 1, 2, 3, 3, 0, 3, 2};
  const auto block = [](const std::string& bytes) {
    const std::string packed_bytes = deflated(bytes, Wrapper::zlib);
    return packed<std::uint32_t, std::size_t>({1, bytes.size(), 0, packed_bytes.size()}) + packed_bytes;
  };
  samples.insert(
      samples.end(),
      {{"ply", "a.ply",
        "ply\nformat binary_little_endian 1.0\nelement vertex 4\nproperty float x\nproperty float "
        "y\nproperty float z\n"
        "element face 4\nproperty list uchar uchar vertex_indices\nend_header\n" +
            packed<float>(points) + packed<char>(faces),
        false},
       {"off", "a.off", "OFF\n4 4 0\n0 0 0\n1 0 0\n0 1 0\n0 0 1\n3 0 2 1\n3 0 1 3\n3 1 2 3\n3 0 3 2\n",
        false},
       {"vtk", "a.vtk",
        "# vtk DataFile Version 4.2\nt\nBINARY\nDATASET POLYDATA\nPOINTS 4 float\n" +
            packed<float>(points, true) + "\nPOLYGONS 4 16\n" + packed<std::int32_t>(faces, true),
        false},
       {"vtp", "a.vtp",
        R"(<VTKFile compressor="vtkZLibDataCompressor"><PolyData><Piece NumberOfPoints="4"><Points>)"
        R"(<DataArray type="Float32" format="appended" offset="0"/></Points><Polys>)"
        R"(<DataArray Name="connectivity" format="ascii">0 2 1 0 1 3 1 2 3 0 3 2</DataArray>)"
        R"(<DataArray Name="offsets" format="ascii">3 6 9 12</DataArray></Polys></Piece></PolyData>)"
        R"(<AppendedData encoding="raw">_)" +
            block(packed<float>(points))}});
}

}  // namespace drrkit::test
