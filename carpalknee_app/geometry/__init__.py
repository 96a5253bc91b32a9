"""Transforms, meshes, alignment and collision. Lengths are mm and angles radians."""
