"""What every list of rules shares: the genome, its operators, programs, the reducer, reports."""
