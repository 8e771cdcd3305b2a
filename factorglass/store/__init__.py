"""The store: immutable files, the records of finished work, and published manifests."""
