"""Each job from files to project. This is the Python API."""
