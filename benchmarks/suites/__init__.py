"""One module for each topic, with `run(options)` yielding rows."""
