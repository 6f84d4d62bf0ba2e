"""Kill an agent pipeline, resume it, and compare it with an uninterrupted run."""
