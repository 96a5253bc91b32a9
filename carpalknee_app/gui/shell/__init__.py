"""The application and its main window, which puts the panels together."""
