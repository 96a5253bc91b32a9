"""The ten bones, their joints, how they move and what is measured of them."""
