"""Loopscope's domain. Nothing here is public: programs use `loopscope_sdk`, the command, the routes and the views."""

__version__ = "0.1.0"
