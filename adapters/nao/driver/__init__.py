"""The driver process, which is the only code that imports `qi`.

It runs on Python 3.11 or 3.12, and imports only `qi`, the standard library and its own modules.
"""
