"""A check of the whole set-up that changes nothing."""
