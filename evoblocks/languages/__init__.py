"""The languages of rules. Each has a primitive set, a program class, its kernels and its checks."""
