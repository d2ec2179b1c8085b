"""Nifong's study: curricula, shared work, training and scoring."""
