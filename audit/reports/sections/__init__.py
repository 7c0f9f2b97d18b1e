"""What a report says. Each module turns evidence into blocks, and yields none where a study has nothing."""
