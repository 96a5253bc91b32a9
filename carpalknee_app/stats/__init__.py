"""The Gaussian model that every statistical model here is an instance of."""
