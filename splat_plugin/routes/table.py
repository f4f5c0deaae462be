"""The routes, by name."""

from splat_plugin.routes.compute.gpu import GpuRoute
from splat_plugin.routes.compute.tiles import TilesRoute
from splat_plugin.routes.route import Route
from splat_plugin.routes.worker.route import WorkerRoute

ROUTES: dict[str, type[Route]] = {route.name: route for route in (WorkerRoute, GpuRoute, TilesRoute)}
