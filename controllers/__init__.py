"""The control loop, safety, long work, the workspace and one package per job. No Qt."""
