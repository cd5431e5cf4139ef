"""What the AI is, and what it knows about the stack."""
