"""What is learned from a running stack: logs, diagnoses and notifications."""
