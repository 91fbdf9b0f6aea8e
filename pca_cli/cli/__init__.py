"""The Typer app: options in, a call to the pipeline, a report out."""
