"""The code that runs inside the jail, on any Python from 3.9. It is sent in compiled, and sees no other.

A student's program shares its process, so the outside trusts nothing that it reports once that starts. Each
import slows every run, which is why the modules that always load use ``posix`` and not ``os``.
"""
