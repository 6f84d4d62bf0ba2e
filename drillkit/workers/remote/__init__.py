"""Runs trials on an engine that shares neither files nor a network with the caller.

The pool runs there, in a **runner** container beside the target's. Planning, judging and storing
stay with the caller, which gets each history as its trial ends.
"""
