"""Trees at a URL: ranges, the disk cache, and versions."""

import base64
import gzip
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from helpers import assert_same, wait_until
from serving import answer, serving

from splat_plugin import ScanError
from splat_plugin.formats import open_tree, web_cache, web_streams

ONE, SPLIT, SOG = "yard52k-lod.rad", "yard52k_tiny_split-lod.rad", "sog/lod-meta.json"
LAST_CHUNK = "yard52k_tiny_split-lod-1.radc"


@pytest.fixture(autouse=True)
def scans(shared, axes, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for path in (shared / "fixtures/yard").glob("yard52k*.rad*"):
        shutil.copyfile(path, tmp_path / path.name)
    shutil.copytree(axes / "streamed-v3", tmp_path / "sog", copy_function=shutil.copyfile)
    for path in tmp_path.rglob("*"):
        os.utime(path, (1e9, 1e9))


def parts_of(location):
    with open_tree(location) as tree, ThreadPoolExecutor(4) as threads:
        return [part.cloud for part in threads.map(tree.read_part, range(len(tree.part_counts)))]


def assert_streams(url, path):
    for cloud, expected in zip(parts_of(url), parts_of(path), strict=True):
        assert_same(cloud, expected)


def test_a_rad_takes_a_request_for_its_header_and_one_for_each_chunk_on_one_connection(server, tmp_path):
    with open_tree(f"{server.url}/{ONE}") as tree:
        assert len(server.asked) == 2
        assert sum(server.sent) < (tmp_path / ONE).stat().st_size
        tree.read_part(1)
    assert (len(server.asked), server.connections) == (3, 1)


@pytest.mark.parametrize("name", [ONE, SPLIT, SOG])
@pytest.mark.parametrize("validators", [["ETag"], ["Last-Modified"], []])
def test_the_second_time_comes_from_the_cache_if_the_server_tells_versions_apart(server, tmp_path, name, validators):
    server.validators = validators
    for _ in range(2):
        server.sent.clear()
        assert_streams(f"{server.url}/{name}", tmp_path / name)
    assert (sum(size > 1 for size in server.sent) == 1) == web_cache.folder().exists() == bool(validators)


def test_a_zip_and_a_servers_own_gzip_stream_too(server, tmp_path):
    shutil.make_archive(tmp_path / "scan", "zip", tmp_path / "sog")
    assert_streams(f"{server.url}/scan.zip", tmp_path / SOG)
    server.answers[f"/{SOG}"] = answer(200, gzip.compress((tmp_path / SOG).read_bytes()), Content_Encoding="gzip")
    assert_streams(f"{server.url}/sog", tmp_path / SOG)


def test_without_ranges_there_is_one_download_whose_start_is_used_before_its_end(server, tmp_path):
    def slowly(request):
        request.send_file(lambda data: (request.wfile.write(data[:-9]), go_on.wait(30), request.wfile.write(data[-9:])))

    server.has_ranges, server.answers[f"/{ONE}"], go_on = False, slowly, Event()
    with open_tree(f"{server.url}/{ONE}") as tree:
        assert len(tree.read_part(0).cloud) == 65536
        go_on.set()
        assert_same(tree.read_part(1).cloud, parts_of(tmp_path / ONE)[1])
    assert len(server.asked) == 1


@pytest.mark.parametrize("has_ranges", [True, False])
@pytest.mark.parametrize(("name", "changed"), [(ONE, ONE), (SPLIT, LAST_CHUNK), (SPLIT, SPLIT)])
def test_the_cache_is_not_used_for_a_file_that_has_changed(server, tmp_path, name, changed, has_ranges):
    server.validators, server.has_ranges = ["Last-Modified"], has_ranges
    parts_of(f"{server.url}/{name}")
    data = (tmp_path / changed).read_bytes()
    (tmp_path / changed).write_bytes(data[: len(data) // 9].ljust(len(data), b"\xff"))
    os.utime(tmp_path / changed, (9e8, 9e8))
    with pytest.raises(ScanError, match="damaged"):
        parts_of(f"{server.url}/{name}")


@pytest.mark.parametrize("name", [ONE, SPLIT, SOG])
def test_versions_are_never_mixed(server, tmp_path, name):
    with open_tree(f"{server.url}/{name}") as tree:
        (tmp_path / name).touch()
        with pytest.raises(ScanError, match="changed on the server"):
            tree.read_part(1)


def test_nor_are_those_of_a_part_that_is_read_again(server, tmp_path):
    with open_tree(f"{server.url}/{SPLIT}") as tree:
        tree.read_part(1)
        shutil.rmtree(web_cache.folder())
        (tmp_path / LAST_CHUNK).touch()
        with pytest.raises(ScanError, match="changed on the server"):
            tree.read_part(1)


@pytest.mark.parametrize("has_ranges", [True, False])
def test_bytes_that_do_not_decode_are_not_kept(server, tmp_path, has_ranges):
    def damaging(request):
        request.send_file(lambda data: request.wfile.write(data[:-9999] + bytes(9999)))

    server.has_ranges = has_ranges
    with open_tree(f"{server.url}/{ONE}"):
        server.answers[f"/{ONE}"] = damaging
    with open_tree(f"{server.url}/{ONE}") as tree:
        with pytest.raises(ScanError, match="damaged"):
            tree.read_part(1)
        server.answers.clear()
        assert_same(tree.read_part(1).cloud, parts_of(tmp_path / ONE)[1])


def test_a_damaged_or_blocked_cache_is_no_error_and_holds_no_secret(server, tmp_path):
    url = f"{server.url.replace('//', '//me:secret@')}/{SOG}?key=secret"
    parts_of(url)
    for path in web_cache.folder().iterdir():
        assert b"secret" not in path.name.encode() + path.read_bytes()
        path.write_bytes(path.read_bytes().replace(b"1", b"2"))
    assert_streams(url, tmp_path / SOG)
    shutil.rmtree(web_cache.folder())
    web_cache.folder().touch()
    assert_streams(url, tmp_path / SOG)


def test_the_cache_is_bounded_and_keeps_what_is_used(monkeypatch):
    monkeypatch.setattr(web_cache, "MOST_BYTES", 100_000)
    for number in range(100):
        web_cache.write(str(number), bytes(4000))
        os.utime(web_cache._path(str(number)), (number, number))
        assert web_cache.read("0")
        assert sum(path.stat().st_size for path in web_cache.folder().iterdir()) <= 100_000
    assert web_cache.has("98")
    assert not web_cache.has("1")


@pytest.mark.parametrize("is_begun", [False, True])
def test_leaving_the_block_stops_a_download_that_hangs(server, monkeypatch, is_begun):
    def hang(request):
        request.send_file(lambda data: request.hang()) if is_begun else request.hang()

    monkeypatch.setattr(web_streams, "PATIENCE", 100)
    with ThreadPoolExecutor() as threads:
        with open_tree(f"{server.url}/{ONE}") as tree:
            server.answers[f"/{ONE}"] = hang
            reading = threads.submit(tree.read_part, 1)
            wait_until(lambda: server.hanging)
        assert isinstance(reading.exception(20), ScanError)
    wait_until(lambda: not server.hanging, 20)


def test_retry_after_is_waited_for(server):
    with ThreadPoolExecutor() as threads:
        with open_tree(f"{server.url}/{ONE}") as tree:
            server.answers[f"/{ONE}"] = answer(429, Retry_After=50)
            with pytest.raises(ScanError, match="429"):
                tree.read_part(1)
            with pytest.raises(TimeoutError):
                (reading := threads.submit(tree.read_part, 1)).result(0.2)
        assert "closed" in str(reading.exception(20))
    assert len(server.asked) == 3


def test_a_password_goes_to_its_own_server_alone_and_a_redirect_that_expires_is_followed_anew(server, tmp_path):
    def noting(handler):
        return lambda request: (logins.append(request.headers["Authorization"]), handler(request))

    logins = []
    with serving(tmp_path) as store:
        server.answers["/a"] = noting(answer(302, Location=f"{store.url}/{ONE}?1"))
        store.answers[f"/{ONE}?1"] = noting(lambda request: request.send_file())
        with open_tree(f"{server.url.replace('//', '//me:p%40ss@')}/a") as tree:
            assert logins == [f"Basic {base64.b64encode(b'me:p@ss').decode()}", None, None]
            server.answers["/a"] = answer(302, Location=f"{store.url}/{ONE}?2")
            store.answers[f"/{ONE}?1"] = answer(403)
            with pytest.raises(ScanError, match="403"):
                tree.read_part(1)
            assert len(tree.read_part(1).cloud)


def test_a_proxy_is_used(server, tmp_path, monkeypatch):
    with serving(tmp_path) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.delenv("NO_PROXY", raising=False)
        proxy.answers[f"{server.url}/a"] = answer(200, (tmp_path / ONE).read_bytes())
        assert_streams(f"{server.url}/a", tmp_path / ONE)
    assert not server.asked
