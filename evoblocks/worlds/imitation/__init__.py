"""Learn rules over features that act as a teacher does, or as a log shows."""
