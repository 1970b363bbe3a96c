"""Times written as text, in JSON or a table."""
