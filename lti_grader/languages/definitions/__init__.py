"""A module for each language, whose LANGUAGE the registry finds by itself."""
