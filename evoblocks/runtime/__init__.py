"""Run, save, spread and plot experiments of any kind."""
