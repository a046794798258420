def format_number(value: float | None, decimals: int) -> str:
    """Format `value` to `decimals` places, or as a dash if it is None."""
    return "–" if value is None else f"{value:.{decimals}f}"
