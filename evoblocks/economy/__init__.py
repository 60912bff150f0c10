"""The economy: its ledger, auctions, births, curriculum and audit."""
