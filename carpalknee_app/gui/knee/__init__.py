"""The panels of a knee's plan."""
