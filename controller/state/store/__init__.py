"""Reading and writing the state files: locks, transactions and JSON."""
