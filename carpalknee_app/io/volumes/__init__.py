"""3D images and label maps."""
