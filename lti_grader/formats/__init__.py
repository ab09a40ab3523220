"""Files as people save them, read into plain records. Nothing here knows of the database or of metrics."""
