"""The profiler. It watches npx from outside, through `sys.settrace`, so no other code knows of it or pays for it."""
