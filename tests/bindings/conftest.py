from harness.shell import shell  # noqa: F401
