"""Images and label maps on a grid, and the surfaces of labels."""
