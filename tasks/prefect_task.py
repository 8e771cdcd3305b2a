"""How every task is declared. Worker processes never import this, and so never load Prefect."""

from functools import partial

from prefect import task
from prefect.cache_policies import NO_CACHE

# The store is the cache: Prefect's own sees neither the inputs' content nor edits to helper functions.
stored_task = partial(task, cache_policy=NO_CACHE, persist_result=False)
