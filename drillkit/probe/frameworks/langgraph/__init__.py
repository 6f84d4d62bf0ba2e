"""The adapter for LangGraph, and for LangChain's tools."""
