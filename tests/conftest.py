import os
import shutil
import subprocess
from pathlib import Path

import pytest
from serving import serving

from engine import App
from splat_plugin import SplatPlugin
from splat_plugin.routes.table import ROUTES

SHARED = Path(__file__).parents[2] / "shared"


def need(present, what):
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is missing")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def shared():
    need(SHARED.is_dir(), "the folder of reference data beside the checkout, ../shared,")
    return SHARED


@pytest.fixture
def axes(shared):
    return shared / "fixtures" / "axes"


@pytest.fixture
def sog_folder(axes, tmp_path):
    folder = shutil.copytree(axes / "sog-v2", tmp_path / "scan", copy_function=shutil.copyfile)
    folder.chmod(0o755)
    return folder


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves `tmp_path` on loopback, at `url`. `answers` holds handlers for single paths."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving(tmp_path) as server:
        yield server


@pytest.fixture
def app():
    with App(headless=True, size=(96, 72)) as app:
        yield app


@pytest.fixture(params=ROUTES)
def route(request):
    return request.param


@pytest.fixture
def splat_app(route):
    with App([SplatPlugin(route)], headless=True, size=(96, 72)) as app:
        yield app


@pytest.fixture
def display():
    """The name of an X display of the test's own."""
    need(shutil.which("Xvfb") and shutil.which("xdotool"), "Xvfb or xdotool")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "800x600x24", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        yield f":{int(server.stdout.readline())}"
        server.terminate()
