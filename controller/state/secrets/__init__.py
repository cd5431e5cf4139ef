"""The key and the encryption of secrets."""
