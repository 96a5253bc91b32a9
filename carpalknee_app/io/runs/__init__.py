"""X-ray runs, from whichever kind of file holds them."""
