"""Predicting what people did next, on public logs."""
