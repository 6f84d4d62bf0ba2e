"""drillkit's code inside the target's process.

It runs on the target's interpreter (3.10 or newer), so it uses the standard library only. It is
copied out of drillkit under another package name, so its imports are relative.
"""
