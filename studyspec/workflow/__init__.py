"""The commands, above both the runtime and the audit: each performs what `next_action` says."""
