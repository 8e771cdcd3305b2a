"""The explorer: a local web app that follows a published study from factors to a portfolio."""
