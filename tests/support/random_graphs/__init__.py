"""Random LangGraph programs whose right verdict is known from how they were built."""
