"""Which city a user lives in, from her follows, her words and the homes that are known (Xu et al.)."""
