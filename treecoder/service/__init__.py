"""The coder as an HTTP service (extra `serve`).

A request passes `guard`, is checked against `shapes` in `app`, and becomes one of `jobs`, which `workers` run.
"""
