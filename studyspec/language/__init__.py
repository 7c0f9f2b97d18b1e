"""The spec language: schema, loader, name resolution and checks. It reads no data."""
