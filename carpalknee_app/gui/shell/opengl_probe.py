"""Exits with 0 if VTK can draw here. It runs as a process of its own, since VTK aborts where OpenGL is missing."""

import sys

# VTK falls back on these, which draw off screen. A window cannot show that.
OFF_SCREEN_WINDOWS = ("vtkOSOpenGLRenderWindow", "vtkEGLRenderWindow")


def can_draw() -> bool:
    import vtkmodules.vtkRenderingOpenGL2  # noqa: F401
    from vtkmodules.vtkRenderingCore import vtkRenderWindow

    window = vtkRenderWindow()
    is_off_screen = any(window.IsA(kind) for kind in OFF_SCREEN_WINDOWS)
    return bool(window.SupportsOpenGL()) and not is_off_screen


if __name__ == "__main__":
    sys.exit(0 if can_draw() else 1)
