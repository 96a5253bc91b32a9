"""The player, the 3D view and the plots."""
