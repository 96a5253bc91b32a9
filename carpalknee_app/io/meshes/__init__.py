"""Bones as surfaces: mesh files, and folders of scans."""
