"""A graft between two tunnels, and what is measured of it as the knee bends."""
