"""What every other package stands on: errors, kernels, randomness, parameters, text."""
