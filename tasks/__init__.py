"""Prefect tasks: read artifacts, call the library, validate, write."""
