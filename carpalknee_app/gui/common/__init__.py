"""What every panel builds on: the document, jobs, dialogs and small widgets."""
