"""A small game engine. It knows nothing of splats, which come from `splat_plugin`."""

import lazy_loader

# The names are listed in __init__.pyi. Each is imported when first used, so reading a file loads no GL.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
