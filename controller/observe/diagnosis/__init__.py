"""Why a service fails or waits, and what is wrong with a set-up."""
