"""Tables, outbox and migrations."""
