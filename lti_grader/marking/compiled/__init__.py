"""Builds and runs programs in any compiled language, as its record's toolchain says."""
