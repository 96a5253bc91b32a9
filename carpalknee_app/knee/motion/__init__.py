"""How the knee moves between and beyond its scans."""
