"""What is shown of tracked meshes."""
