"""Other programs' cameras, poses, points and models."""
