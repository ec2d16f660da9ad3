"""The pipeline, from files to verdicts. It knows nothing of the app or the command line."""
