"""What the API and the pages run on: the process, access, jobs and uploads."""
