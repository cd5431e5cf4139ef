"""A seeded campaign of faults against a real stack."""
