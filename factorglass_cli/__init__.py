"""The `factorglass` command."""
