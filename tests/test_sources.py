import gzip
import io
import json
import os
import shutil
import zipfile

import pytest
from helpers import assert_same, random_cloud
from serving import answer

from splat_plugin import ScanError, load, save
from splat_plugin.cli import main


@pytest.mark.parametrize("name", ["source.ply", "v3.sog", "v4.spz", "scene.splat", "level1.ksplat", "scene.glb"])
def test_bytes_and_file_objects(axes, name):
    expected, data = load(axes / name), (axes / name).read_bytes()
    (offset := io.BytesIO(b"before" + data)).seek(6)
    with (axes / name).open("rb") as file, gzip.open(io.BytesIO(gzip.compress(data, 1))) as packed:
        for source in data, bytearray(data), memoryview(data), offset, file, packed:
            assert_same(load(source), expected)
        assert not file.closed


def test_what_is_no_source(axes):
    with (axes / "source.ply").open() as text, pytest.raises(TypeError, match="'rb'"):
        load(text)
    with pytest.raises(ScanError, match="by its path or URL"):
        load((axes / "sog-v2/meta.json").read_bytes())


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("v3.spz", "a%20b/v3.spz?signed=1"),
        ("sog-v2", "a%20b/sog-v2/"),
        ("streamed-v3", "a%20b/streamed-v3/lod-meta.json"),
    ],
)
def test_urls(axes, tmp_path, server, name, path):
    (tmp_path / "a b").symlink_to(axes)
    assert_same(load(f"{server.url}/{path}"), load(axes / name))
    assert len(set(server.asked)) == len(server.asked)


def test_commands_take_urls(axes, tmp_path, server, capsys):
    (tmp_path / "scans").symlink_to(axes)
    assert main(["info", f"{server.url}/scans/streamed-v2/", "--level", "2", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["count"] == 450
    assert main(["convert", f"{server.url}/scans/v2.sog", str(tmp_path / "a.ply")]) == 0
    assert_same(load(tmp_path / "a.ply"), load(axes / "v2.sog"))


@pytest.mark.parametrize(
    ("handler", "cause"),
    [
        (answer(404), "404"),
        (answer(500), "500"),
        (answer(200, b"<HTML>Sign in"), "web page"),
        (answer(200, b"ply\n", Content_Length=999), "download failed"),
        (answer(200, b"ply\n", Content_Length=1 << 50), "limit|download failed"),
    ],
)
def test_a_failed_download_is_named_without_its_secrets(server, handler, cause):
    server.answers["/a.ply?key=secret"] = handler
    with pytest.raises(ScanError, match=rf"^{server.url}/a.ply: .*({cause})") as error:
        load(f"{server.url.replace('//', '//me:secret@')}/a.ply?key=secret")
    assert "secret" not in str(error.value)


def test_a_redirect_cannot_lead_to_a_local_file(tmp_path, server):
    save(random_cloud(), tmp_path / "private.ply")
    server.answers["/a.ply"] = answer(302, Location=(tmp_path / "private.ply").as_uri())
    with pytest.raises(ScanError, match="download failed"):
        load(f"{server.url}/a.ply")


@pytest.mark.parametrize(
    "name", ["../{name}", "x/../../{name}", "..\\{name}", "{path}", "file://{path}", "{url}/{name}"]
)
@pytest.mark.parametrize("way", ["folder", "zip", "url"])
def test_a_manifest_cannot_name_what_is_outside_its_folder(sog_folder, tmp_path, server, name, way):
    outside = shutil.copy(sog_folder / "quats.webp", tmp_path)
    meta = json.loads((sog_folder / "meta.json").read_text())
    meta["quats"]["files"] = [name.format(name="quats.webp", path=outside, url=server.url)]
    (sog_folder / "meta.json").write_text(json.dumps(meta))
    with zipfile.ZipFile(zipped := io.BytesIO(), "w") as archive:
        for path in tmp_path.rglob("*"):
            archive.write(path, path.relative_to(tmp_path))
    with pytest.raises(ScanError, match="outside its own folder"):
        load({"folder": sog_folder, "zip": zipped.getvalue(), "url": f"{server.url}/scan/meta.json"}[way])
    assert "/quats.webp" not in server.asked


def test_nor_can_a_gltf_or_a_rad(shared, tmp_path):
    save(random_cloud(), tmp_path / "a.gltf")
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner/a.gltf").write_text((tmp_path / "a.gltf").read_text().replace("a.bin", "%2e%2e%2fa.bin"))
    manifest = (shared / "fixtures/yard/yard52k_tiny_split-lod.rad").read_bytes()
    (tmp_path / "inner/a.rad").write_bytes(manifest.replace(b'"yard52k', b'"../d52k'))
    for name in "a.gltf", "a.rad":
        with pytest.raises(ScanError, match="outside its own folder"):
            load(tmp_path / "inner" / name)


def test_a_part_cannot_be_a_link_to_elsewhere_or_a_pipe(sog_folder, tmp_path):
    part = sog_folder / "quats.webp"
    part.symlink_to(part.rename(tmp_path / "private.webp"))
    with pytest.raises(ScanError, match="link to a place outside"):
        load(sog_folder)
    part.unlink()
    os.mkfifo(part)
    with pytest.raises(ScanError, match="not a plain file"):
        load(sog_folder)


def test_a_cache_in_which_every_file_is_a_link(sog_folder, tmp_path):
    (tmp_path / "snapshot").mkdir()
    for file in sog_folder.iterdir():
        (tmp_path / "snapshot" / file.name).symlink_to(file)
    assert_same(load(tmp_path / "snapshot"), load(sog_folder))


@pytest.mark.parametrize("path", ["latest", "scan", "scan/meta.json?key=1"])
def test_parts_are_found_after_a_redirect_and_with_the_same_key(sog_folder, server, path):
    server.answers["/latest"] = answer(302, Location="/scan/meta.json")
    assert_same(load(f"{server.url}/{path}"), load(sog_folder))
    assert all(asked.endswith("?key=1") == ("key" in path) for asked in server.asked)


def test_a_servers_own_gzip_is_unpacked_within_a_limit(axes, server):
    server.answers["/a"] = answer(200, gzip.compress((axes / "source.ply").read_bytes()), Content_Encoding="gzip")
    assert len(load(f"{server.url}/a")) == 3000
    server.answers["/a"] = answer(200, gzip.compress(bytes(20_000_000)), Content_Encoding="gzip")
    with pytest.raises(ScanError, match="50 times its size"):
        load(f"{server.url}/a")
