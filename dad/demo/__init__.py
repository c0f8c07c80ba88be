"""A throw-away deck with a scripted team, which needs no agent and no key."""
