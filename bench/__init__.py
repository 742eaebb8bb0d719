"""culvert's benchmarks. bench/README.md says how to run them and how to add a job."""
