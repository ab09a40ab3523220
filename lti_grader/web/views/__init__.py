"""The pages, a blueprint per area. The app registers the ``blueprint`` of every module here."""
