"""From a fit to a finding."""
