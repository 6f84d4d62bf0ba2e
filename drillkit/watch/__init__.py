"""`drillkit run --watch`: a drill after each change, on a pool that stays warm in between."""
