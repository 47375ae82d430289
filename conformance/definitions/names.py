"""An operator's full name has its domain in front, unless that is ONNX's own: com.acme.Swish."""


def full_name(op: str, domain: str) -> str:
    return f"{domain}.{op}" if domain else op


def split_name(name: str) -> tuple[str, str]:
    """The operator, and its domain."""
    domain, _, op = name.rpartition(".")
    return op, domain
