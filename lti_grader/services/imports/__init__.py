"""Bringing marks and work in from outside.

Every source (a gradebook, archives, a course folder, the LMS's API) is first read into one ``Incoming``.
From there all share one way: match the people, preview, write in one transaction, and perhaps undo.
"""
