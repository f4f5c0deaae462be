"""What is done to a whole picture: the edges of meshes are smoothed, and what is out of focus is blurred."""

import moderngl

from engine.render.shader import SHADERS
from engine.render.view import View

SMOOTH, BLUR = SHADERS / "smooth.frag", SHADERS / "blur.frag"
WIDEST_BLUR = 0.02  # a radius, as a share of the picture's height


def finish(view: View, window: moderngl.Framebuffer | None, has_glass: bool) -> None:
    """From the target's draft to the window, or else to its picture."""
    gpu, lens, target, camera = view.gpu, view.lens, view.target, view.camera
    is_smoothed = target.has_meshes and camera.antialias
    draft, result = target.layer("draft"), window or target.framebuffer("picture_color")
    if is_smoothed:
        meshes = target.layer("opaque_depth")
        depths = {"opaque_depth": meshes, "glass_depth": target.layer("first_pane") if has_glass else meshes}
        into = result if camera.focus is None else target.framebuffer("second_draft")
        defines = {"GLASS": has_glass, "ORTHOGRAPHIC": lens.orthographic}
        gpu.fill(
            SMOOTH,
            into,
            defines,
            draft=draft,
            focal=lens.focal[1],
            last_pixel=(lens.size[0] - 1, lens.size[1] - 1),
            **depths,
        )
        gpu.stopwatch.lap("smooth")
    if camera.focus is not None:
        blur = {
            "focus": camera.focus,
            "spread": camera.aperture / 2 * lens.focal[1],
            "widest": WIDEST_BLUR * lens.size[1],
        }
        draft = target.layer("second_draft") if is_smoothed else draft
        gpu.fill(BLUR, result, {}, draft=draft, depths=target.layer("picture_depth"), **blur)
        gpu.stopwatch.lap("blur")
