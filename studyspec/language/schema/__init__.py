"""The shape of a spec, as pydantic models. Field descriptions become the JSON Schema and the reference."""
