"""Meshes as other programs save them, written here from the formats' descriptions."""

import base64
import io
import json
import struct
import zipfile
import zlib

import numpy as np
import pytest
from scenes import BOX_QUADS, BOX_TRIANGLES

import drrkit

CORNERS = np.array([(x, y, z) for x in (10, 12) for y in (20, 23) for z in (30, 34)], float)
QUADS = np.array(BOX_QUADS)
STRIPS = QUADS[:, [0, 1, 3, 2]]
TRIANGLES = np.array(BOX_TRIANGLES)
RAS = CORNERS * (-1, -1, 1)

pytestmark = pytest.mark.filterwarnings("error")


def rows(table, dtype=None):
    if dtype:
        return table.astype(dtype).tobytes()
    return "".join(" ".join(f"{value:g}" for value in row) + "\n" for row in table).encode()


def counted(faces):
    return np.c_[np.full(len(faces), faces.shape[1]), faces]


def ply(points, order="", comment="scan"):
    form = {"": "ascii", "<": "binary_little_endian", ">": "binary_big_endian"}[order]
    header = f"ply\nformat {form} 1.0\ncomment {comment}\nelement vertex 8\n"
    header += "".join(f"property float {name}\n" for name in ("x", "y", "z", "confidence"))
    header += "element face 6\nproperty list int int vertex_indices\nend_header\n"
    vertices = rows(np.c_[points, np.ones(8)], order and order + "f4")
    return header.encode() + vertices + rows(counted(QUADS), order and order + "i4")


def vtk(points, binary, title="t", cells=b"POLYGONS"):
    header = f"# vtk DataFile Version 4.2\n{title}\n{'BINARY' if binary else 'ASCII'}\nDATASET POLYDATA\n"
    data = f"{header}POINTS 8 double\n".encode() + rows(points, binary and ">f8")
    data += (
        b"\n"
        + cells
        + b" 6 30\n"
        + rows(counted(QUADS if cells == b"POLYGONS" else STRIPS), binary and ">i4")
    )
    return data + b"\nPOINT_DATA 8\nNORMALS Normals float\n" + rows(points, binary and ">f4")


def vtp(points, form, compressed=False, space="LPS", cells="Polys"):
    appended = []

    def array(values, dtype, kind, name):
        start = f'<DataArray type="{kind}" Name="{name}" format='
        if form == "ascii":
            return f'{start}"ascii">\n{rows(np.atleast_2d(values)).decode()}</DataArray>'
        data = np.asarray(values, dtype).tobytes()
        parts = [struct.pack("<I", len(data)) + data]
        if compressed:
            blocks = [zlib.compress(data[at : at + 64]) for at in range(0, len(data), 64)]
            parts = [
                rows(np.array([len(blocks), 64, len(data) % 64, *map(len, blocks)]), "<u4"),
                b"".join(blocks),
            ]
        encoded = b"".join(parts if form == "raw" else map(base64.b64encode, parts))
        if form == "binary":
            return f'{start}"binary">\n  {encoded.decode()}\n</DataArray>'
        appended.append(encoded)
        return f'{start}"appended" offset="{sum(map(len, appended[:-1]))}"/>'

    compressor = 'compressor="vtkZLibDataCompressor"' if compressed else ""
    text = f'<?xml version="1.0"?><VTKFile type="PolyData" byte_order="LittleEndian" {compressor}><PolyData>'
    text += f"<FieldData>{array([*space.encode(), 0], 'u1', 'String', 'SPACE')}</FieldData>"
    text += f'<Piece NumberOfPoints="8"><Points>{array(points, "<f4", "Float32", "Points")}</Points><{cells}>'
    text += array(QUADS if cells == "Polys" else STRIPS, "<i8", "Int64", "connectivity")
    text += array(range(4, 25, 4), "<i4", "Int32", "offsets") + f"</{cells}></Piece></PolyData>"
    tail = f'<AppendedData encoding="{form}">\n _'.encode() + b"".join(appended) + b"\n</AppendedData>"
    return text.encode() + (tail if appended else b"") + b"</VTKFile>"


def three_mf():
    model = '<model unit="millimeter"><resources><object id="1" type="model"><mesh><vertices>'
    model += "".join('<vertex x="{}" y="{}" z="{}"/>'.format(*point) for point in CORNERS - (5, 0, 0))
    model += "</vertices><triangles>" + "".join(
        '<triangle v1="{}" v2="{}" v3="{}"/>'.format(*t) for t in TRIANGLES
    )
    model += '</triangles></mesh></object></resources><build><item objectid="1" '
    model += 'transform="1 0 0 0 1 0 0 0 1 5 0 0"/></build></model>'
    kind = "http://schemas.microsoft.com/3dmanufacturing/2013/01/3dmodel"
    relation = (
        f'<Relationships><Relationship Target="/3D/3dmodel.model" Id="r" Type="{kind}"/></Relationships>'
    )
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("3D/3dmodel.model", model)
        archive.writestr("_rels/.rels", relation)
    return data.getvalue()


def glb():
    data = rows(CORNERS - (0, 7, 0), "<f4") + rows(TRIANGLES, "<u2")
    scene = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "scene": 0,
        "nodes": [{"mesh": 0, "translation": [0, 7, 0]}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}],
        "buffers": [{"byteLength": len(data)}],
        "bufferViews": [{"buffer": 0, "byteLength": 96}, {"buffer": 0, "byteOffset": 96, "byteLength": 72}],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "count": 8, "type": "VEC3"},
            {"bufferView": 1, "componentType": 5123, "count": 36, "type": "SCALAR"},
        ],
    }
    text = json.dumps(scene).encode().ljust(1000)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(data), b"BIN") + data
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


FILES = {
    "text.ply": ply(CORNERS),
    "windows.PLY": ply(CORNERS).replace(b"\n", b"\r\n"),
    "little.ply": ply(CORNERS, "<"),
    "slicer.ply": ply(RAS, ">", "SPACE=RAS"),
    "a.off": b"OFF\n# a box\n8 6 0\n" + rows(CORNERS) + rows(counted(QUADS)),
    "text.vtk": vtk(CORNERS, False),
    "windows.vtk": vtk(CORNERS, False).replace(b"\n", b"\r\n"),
    "slicer.vtk": vtk(RAS, True, "3D Slicer output. SPACE=RAS"),
    "strips.vtk": vtk(CORNERS, True, cells=b"TRIANGLE_STRIPS"),
    "text.vtp": vtp(CORNERS, "ascii", cells="Strips"),
    "inline.vtp": vtp(CORNERS, "binary"),
    "raw.vtp": vtp(CORNERS, "raw", True),
    "slicer.vtp": vtp(RAS, "base64", True, "RAS"),
    "a.3mf": three_mf(),
    "a.glb": glb(),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_box(tmp_path, capfd, name):
    (tmp_path / name).write_bytes(FILES[name])
    mesh = drrkit.read_mesh(tmp_path / name)
    assert mesh.volume == pytest.approx(24)
    assert np.unique(mesh.vertices, axis=0) == pytest.approx(CORNERS)
    (tmp_path / name).write_bytes(FILES[name][: len(FILES[name]) // 2])
    with pytest.raises(drrkit.FileError, match=name):
        drrkit.read_mesh(tmp_path / name)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("little.ply", b"vertex 8", b"vertex 2000000000", "damaged"),
        ("text.ply", b"\n4 0 1", b"\n2000000000 0 1", "damaged"),
        ("text.vtk", b"\n4 0 1", b"\n2000000000 0 1", "damaged"),
        ("text.vtk", b"10 20 30", b"10,5 20 30", "damaged"),
        ("text.vtk", b"6 30\n", b"7 24\nOFFSETS vtktypeint64\n", "version 5.1"),
    ],
)
def test_what_a_library_cannot_read_is_refused(tmp_path, name, old, new, cause):
    (tmp_path / name).write_bytes(FILES[name].replace(old, new))
    with pytest.raises(drrkit.FileError, match=cause):
        drrkit.read_mesh(tmp_path / name)


@pytest.mark.parametrize(("unit", "mm"), [("m", 1000), ("inch", 25.4), ("um", 0.001)])
def test_a_size_that_suggests_another_unit(tmp_path, unit, mm):
    (tmp_path / "a.ply").write_bytes(ply(CORNERS / mm))
    with pytest.warns(drrkit.FileWarning, match="another unit"):
        drrkit.read_mesh(tmp_path / "a.ply")
    assert drrkit.read_mesh(tmp_path / "a.ply", unit=unit).volume == pytest.approx(24, rel=1e-3)


def test_arrays_that_overlap_get_a_warning():
    with pytest.warns(drrkit.FileWarning, match="overlap"):
        drrkit.Mesh(np.r_[CORNERS, CORNERS + 1], np.r_[TRIANGLES, TRIANGLES + 8])
