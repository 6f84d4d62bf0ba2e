"""Stand-ins for outside services, and the ledger of what was done to them."""
