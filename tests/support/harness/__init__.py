"""Runs streams between real processes, which a test directs call by call. Start at lab.py."""
