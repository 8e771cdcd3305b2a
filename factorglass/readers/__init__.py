"""Users' files as input tables: `read_inputs` reads them, and `merge_inputs` adds them to what is stored."""

from factorglass.readers.merge import merge_inputs
from factorglass.readers.read import read_inputs
from factorglass.readers.reading import Reading

__all__ = ["Reading", "merge_inputs", "read_inputs"]
