"""What can be done with a program of any kind: report on it, reduce it, verify, replay or solve."""
