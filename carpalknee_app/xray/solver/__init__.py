"""Moving meshes until their projections match the frames."""
