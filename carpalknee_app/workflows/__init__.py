"""Each job from files to project. The names in each module's `__all__` are the Python API: see docs/api.md."""
