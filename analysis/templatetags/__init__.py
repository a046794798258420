"""Template tags for notices that pages of other subjects include."""
