"""Times written as text, in JSON or a table. It needs only numpy."""
