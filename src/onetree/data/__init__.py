"""Tables in and out: the schema, frames of any library, and files."""
