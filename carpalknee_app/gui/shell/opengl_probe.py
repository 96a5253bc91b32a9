"""Exits with 0 if VTK can draw here. It runs as a process of its own, since VTK aborts where OpenGL is missing."""

import sys

if __name__ == "__main__":
    import vtkmodules.vtkRenderingOpenGL2  # noqa: F401
    from vtkmodules.vtkRenderingCore import vtkRenderWindow

    window = vtkRenderWindow()
    # VTK falls back on drawing off screen, which a window cannot show.
    sys.exit(
        0
        if window.SupportsOpenGL() and not any(map(window.IsA, ("vtkOSOpenGLRenderWindow", "vtkEGLRenderWindow")))
        else 1
    )
