"""What each 3D view, plot and table shows, for the window, the report and the command line alike."""
