# Stored by the first release. It must open, whole, in every later one.
format: 1
backends:
  "unruly":
    # waiting for the driver
    - {case: "s/a", status: fail, kind: value, digest: "0123456789abcdef", reason: "bug 12: naïve"}
    - {case: "s/f", status: crash, flaky: true, reason: ""}
    - {case: "t/*", status: unsupported, reason: ""}
  "other": []
