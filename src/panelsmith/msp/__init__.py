"""Primers and probes for methylation-specific PCR (MSP), from a run's markers and a genome."""
