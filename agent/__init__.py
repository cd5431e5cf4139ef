"""The daemon that supervises services on one machine."""
