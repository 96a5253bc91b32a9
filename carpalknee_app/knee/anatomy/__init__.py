"""A knee's bones in one anatomical frame, with their axes, grids and footprints."""
