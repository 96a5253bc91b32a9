"""Cameras, projection, and the comparison of projected bones with an X-ray image."""
