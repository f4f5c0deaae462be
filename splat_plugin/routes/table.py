"""The routes, by name."""

from collections.abc import Callable

from splat_plugin.routes.compute.gpu import GpuRoute
from splat_plugin.routes.compute.tiles import TilesRoute
from splat_plugin.routes.route import Route
from splat_plugin.routes.worker.route import WorkerRoute

ROUTES: dict[str, Callable[[], Route]] = {route.name: route for route in (WorkerRoute, GpuRoute, TilesRoute)}
