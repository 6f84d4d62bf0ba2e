"""Adds a label printer and a slow reply to drillkit."""
