"""Rules that link two accounts: matches, which look like one person, and watches."""
