"""What an adapter provides, one interface a subject, and the builder of its namespace."""
