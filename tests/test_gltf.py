import base64
import json

import numpy as np
import pytest
from helpers import altered, assert_same, covariances, random_cloud
from pytest import approx

from splat_plugin import ScanError, load, save

SPLATS = "KHR_gaussian_splatting"


class Document(dict):
    """A .gltf of one cloud, to be changed and read."""

    def __init__(self, cloud, path):
        save(cloud, path)
        super().__init__(json.loads(path.read_text()))
        self.path, self.primitive = path, self["meshes"][0]["primitives"][0]

    def view(self, array, **more):
        uri = "data:application/octet-stream;base64," + base64.b64encode(array.tobytes()).decode()
        self["buffers"].append({"uri": uri, "byteLength": array.nbytes})
        self["bufferViews"].append({"buffer": len(self["buffers"]) - 1, "byteLength": array.nbytes, **more})
        return len(self["bufferViews"]) - 1

    def accessor(self, array, kind, component, **more):
        view = self.view(array, byteStride=array.strides[0])
        self["accessors"].append(
            {"bufferView": view, "type": kind, "componentType": component, "count": len(array), **more}
        )
        return len(self["accessors"]) - 1

    def load(self):
        self.path.write_text(json.dumps(self))
        return load(self.path)


@pytest.fixture
def cloud():
    return random_cloud(30, degree=1)


@pytest.fixture
def document(cloud, tmp_path):
    return Document(cloud, tmp_path / "a b.gltf")


def test_nodes_primitives_and_instances(cloud, document):
    few = document.primitive | {"indices": document.accessor(np.array([4, 2], "<u2"), "SCALAR", 5123)}
    document["meshes"].append({"primitives": [{"attributes": {"POSITION": 0}}, few, few]})
    matrix = np.array([[0, 0, 2, 5], [0, 3, 0, 0], [-1, 0, 0, 0], [0, 0, 0, 1]])
    turn = {"translation": [1, 2, 3], "rotation": [0, 0.6, 0, 0.8], "scale": [2, 2, 2]}
    document["nodes"] = [{"children": [1, 2], **turn}, {"mesh": 0}, {"mesh": 1, "matrix": matrix.T.ravel().tolist()}]
    document["nodes"].append({"mesh": 0})  # in no scene
    expected = cloud.merged(cloud[[4, 2, 4, 2]].transformed(matrix))
    expected, found = expected.transformed(position=(1, 2, 3), rotation=turn["rotation"], scale=2), document.load()
    assert found.centers == approx(expected.centers, abs=1e-5) and found.sh == approx(expected.sh, abs=1e-5)
    assert covariances(found) == approx(covariances(expected), abs=1e-5)


def test_quantised_and_sparse_attributes(cloud, document):
    attributes, opacities = document.primitive["attributes"], np.zeros((30, 4), np.uint8)
    opacities[:, 0] = 51
    attributes[f"{SPLATS}:OPACITY"] = document.accessor(opacities, "SCALAR", 5121, normalized=True)
    turns = np.round(cloud.rotations * 32767).astype("<i2")
    attributes[f"{SPLATS}:ROTATION"] = document.accessor(turns, "VEC4", 5122, normalized=True)
    indices = {"bufferView": document.view(np.array([7], np.uint8)), "componentType": 5121}
    values = {"bufferView": document.view(np.array([9, 8, 7], "<f4"))}
    document["accessors"][attributes["POSITION"]]["sparse"] = {"count": 1, "indices": indices, "values": values}
    centers = np.where(np.arange(30)[:, None] == 7, (9, 8, 7), cloud.centers)
    assert_same(document.load(), altered(cloud, centers=centers, opacities=np.full(30, 0.2)))


def test_the_first_drafts(cloud, document):
    kept = {name.replace(f"{SPLATS}:", "_"): index for name, index in document.primitive["attributes"].items()}
    del kept["_OPACITY"], kept["_SH_DEGREE_0_COEF_0"]
    color = document.accessor(np.column_stack([cloud.colors, cloud.opacities]), "VEC4", 5126)
    document.primitive["attributes"] = kept | {"COLOR_0": color}
    assert_same(document.load(), cloud)


def test_linear_colours_become_srgb(tmp_path):
    document = Document(altered(random_cloud(1), sh=None, colors=[[0.214, 0.001, 1]]), tmp_path / "a.gltf")
    document.primitive["extensions"][SPLATS]["colorSpace"] = "lin_rec709_display"
    assert document.load().colors[0] == approx((0.5, 0.0129, 1), abs=1e-3)


def test_what_cannot_be_read_is_named(document):
    document["bufferViews"][0]["extensions"] = {"EXT_meshopt_compression": {}}
    with pytest.raises(ScanError, match="EXT_meshopt_compression"):
        document.load()
    document["nodes"] = [{"children": [0]}]
    with pytest.raises(ScanError, match="do not form a tree"):
        document.load()
