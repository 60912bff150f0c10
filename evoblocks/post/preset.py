"""Hayek4 to the letter, as parameters of `hayek`; and the measure of its Figure 2."""

PRESET = {
    "economies": 1,
    "patience": 0,
    "step_tax": 1e-6,
    "clone_share": 0.0,
    "end_repeats": False,
    "epsilon": 0.01,
    "root_rate": 0.01,
    "staggered_births": False,
    "max_agents": 4096,
    "rule_lifetime": 1000,
    "gentle": False,
    "merge_variables": False,
    "single_share": 0.0,
}
LARGEST_SCORED = 158  # blocks
TAKE_OFF = 150  # the sampled score that counts as solving them
