"""Generated models behind the interfaces of other libraries."""
