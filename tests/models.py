"""Writes small glTF files."""

import base64
import io
import json

import numpy as np

from engine import Model

QUAD = [(-1, -1, 0), (1, -1, 0), (-1, 1, 0), (1, 1, 0)]
COMPONENTS = {"int8": 5120, "uint8": 5121, "int16": 5122, "uint16": 5123, "float32": 5126}


def inline(data):
    return "data:application/octet-stream;base64," + base64.b64encode(data).decode()


class ModelFile(dict):
    """At first, one node with a square that faces +z."""

    def __init__(self, path):
        lists = "buffers", "bufferViews", "accessors", "images", "textures", "animations"
        super().__init__({name: [] for name in lists}, asset={"version": "2.0"})
        self.path, self.material, self.node = path, {}, {"name": "square", "mesh": 0}
        self.attributes = {"POSITION": self.add(QUAD), "TEXCOORD_0": self.add([(0, 1), (1, 1), (0, 0), (1, 0)])}
        self.primitive = {"attributes": self.attributes, "mode": 5, "material": 0}
        self.update(nodes=[self.node], meshes=[{"primitives": [self.primitive]}], materials=[self.material])

    def add(self, values, kind="float32", **more):
        array = np.array(values, kind).reshape(len(values), -1)
        shape = {1: "SCALAR", 16: "MAT4"}.get(array.shape[1], f"VEC{array.shape[1]}")
        index = len(self["accessors"])
        self["buffers"].append({"uri": inline(array.tobytes()), "byteLength": array.nbytes})
        self["bufferViews"].append({"buffer": index, "byteLength": array.nbytes})
        entry = {"bufferView": index, "type": shape, "componentType": COMPONENTS[kind], "count": len(array)}
        self["accessors"].append(entry | more)
        return index

    def add_texture(self, image, kind="PNG"):
        image.save(data := io.BytesIO(), kind, lossless=True)
        self["images"].append({"uri": inline(data.getvalue())})
        self["textures"].append({"source": len(self["images"]) - 1})
        return {"index": len(self["textures"]) - 1}

    def add_clip(self, name, *channels):
        """Each is a path, an interpolation, times and values, for the first node."""
        samplers = [{"interpolation": how, "input": self.add(t), "output": self.add(v)} for _, how, t, v in channels]
        targets = [{"sampler": at, "target": {"node": 0, "path": path}} for at, (path, *_) in enumerate(channels)]
        self["animations"].append({"name": name, "samplers": samplers, "channels": targets})

    def model(self, *arguments, **options):
        self.path.parent.mkdir(exist_ok=True, parents=True)
        self.path.write_text(json.dumps(self), "utf-8-sig")
        return Model(self.path, *arguments, **options)
