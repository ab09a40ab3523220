"""An LMS's own API, for what LTI does not show a tool: native assignments' files, and other columns' marks.

Each client is bound to one course, only reads, and sends its token to the platform's own host alone.
"""
