"""Runs trials and drills. It emits events and knows no reporter."""
