"""An adapter for each framework other than LangGraph, and what they share."""
