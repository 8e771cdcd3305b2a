"""Schedules, work pools and cluster set-up."""
