"""What a policy remembers of its own cases, and how it reads and checks new ones."""
