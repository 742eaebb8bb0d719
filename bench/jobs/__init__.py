"""Each module here is a job, and has a `run(bench)`."""
