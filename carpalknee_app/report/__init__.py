"""The layout of the reports' pages."""

# It is here so that the window can quote it without loading the libraries that write a PDF.
DISCLAIMER = "CarpalKnee is research software, and no certified medical device."
