"""Simulated X-rays and outlines of meshes, and the detail of a frame that they are compared with."""
