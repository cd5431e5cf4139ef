"""Health checks: each one asks a service a question and reports the answer."""
