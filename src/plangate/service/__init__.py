"""The service as a door: webhooks in, and workers that take each job's next step."""
