"""The Use page: a rule or a pathway as a card, as files, and on new cases."""
