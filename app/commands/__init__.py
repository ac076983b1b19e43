"""The commands, one module for each job. Each imports its job only when it runs."""
