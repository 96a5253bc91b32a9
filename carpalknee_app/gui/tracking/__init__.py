"""The panel for tracking meshes."""
