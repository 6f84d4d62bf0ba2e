"""Answers from upstreams and cassettes, and the digests by which a question is known again."""
