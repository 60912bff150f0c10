"""What the features and the actions of Gymnasium's own environments are called."""

from typing import Any

_LANDER = "x y velocity_x velocity_y angle angular_velocity left_leg right_leg"
_LISTED = {  # the names of the features, and of the actions or of their parts
    "AcrobotEnv": (
        "cos_theta1 sin_theta1 cos_theta2 sin_theta2 velocity1 velocity2",
        "torque_negative no_torque torque_positive",
    ),
    "BipedalWalker": (
        "angle angular_velocity velocity_x velocity_y hip1 hip1_speed knee1 knee1_speed foot1 "
        "hip2 hip2_speed knee2 knee2_speed foot2 " + " ".join(f"lidar_{n}" for n in range(10)),
        "hip1_torque knee1_torque hip2_torque knee2_torque",
    ),
    "BlackjackEnv": ("player_sum dealer_card usable_ace", "stick hit"),
    "CartPoleEnv": ("position velocity angle angular_velocity", "left right"),
    "CliffWalkingEnv": ("", "up right down left"),
    "Continuous_MountainCarEnv": ("position velocity", "force"),
    "FrozenLakeEnv": ("", "left down right up"),
    "InvertedDoublePendulumEnv": (
        "position sin_lower sin_upper cos_lower cos_upper velocity lower_speed upper_speed "
        "wall_force",
        "force",
    ),
    "InvertedPendulumEnv": ("position angle velocity angular_velocity", "force"),
    "LunarLander": (_LANDER, "nothing left_engine main_engine right_engine"),
    "MountainCarEnv": ("position velocity", "left coast right"),
    "PendulumEnv": ("cos_angle sin_angle angular_velocity", "torque"),
    "ReacherEnv": (
        "cos_shoulder cos_elbow sin_shoulder sin_elbow target_x target_y shoulder_speed "
        "elbow_speed tip_from_target_x tip_from_target_y",
        "shoulder_torque elbow_torque",
    ),
    "TaxiEnv": ("", "south north east west pickup dropoff"),
}
# Of each MuJoCo robot that moves about: the position and the velocity of its body, and its joints.
_UPRIGHT = "x height angle", "velocity_x velocity_z angular_velocity"
_FREE = (
    "x y height orientation_w orientation_x orientation_y orientation_z",
    "velocity_x velocity_y velocity_z angular_velocity_x angular_velocity_y angular_velocity_z",
)
_BODIES = {
    "AntEnv": _FREE,
    "HalfCheetahEnv": _UPRIGHT,
    "HopperEnv": _UPRIGHT,
    "HumanoidEnv": _FREE,
    "HumanoidStandupEnv": _FREE,
    "SwimmerEnv": ("x y angle", "velocity_x velocity_y angular_velocity"),
    "Walker2dEnv": _UPRIGHT,
}
_FURTHER = {
    "cinert": "inertia",
    "cvel": "body_velocity",
    "qfrc_actuator": "motor_force",
    "cfrc_ext": "contact_force",
}


def known_names(kind: str, env: Any) -> tuple[list[str], list[str]]:
    """`kind` is the name of the environment's class. A list is empty if we know no names."""
    if kind == "PusherEnv":
        joints = _driven_joints(env)
        places = [f"{thing}_{axis}" for thing in ("tip", "object", "goal") for axis in "xyz"]
        return joints + _each(joints, "speed") + places, _each(joints, "torque")
    if kind in _BODIES and hasattr(env, "observation_structure"):
        return _robot_features(kind, env), _each(_driven_joints(env), "torque")
    if kind == "LunarLander" and env.continuous:
        return _LANDER.split(), ["main_engine", "side_engines"]
    features, actions = _LISTED.get(kind, ("", ""))
    return features.split(), actions.split()


def _robot_features(kind: str, env: Any) -> list[str]:
    counts, (position, velocity) = env.observation_structure, _BODIES[kind]
    hinges = env.model.nv - len(velocity.split())
    joints = [_joint(env, number) for number in range(env.model.njnt - hinges, env.model.njnt)]
    names = position.split()[counts["skipped_qpos"] :] + joints
    names += velocity.split() + _each(joints, "speed")
    for key, word in _FURTHER.items():
        names += [f"{word}_{number}" for number in range(counts.get(key, 0))]
    return names


def _driven_joints(env: Any) -> list[str]:
    return [_joint(env, number) for number in env.model.actuator_trnid[:, 0]]


def _joint(env: Any, number: int) -> str:
    return env.model.joint(number).name.removesuffix("_joint").removesuffix("_rot")


def _each(joints: list[str], word: str) -> list[str]:
    return [f"{joint}_{word}" for joint in joints]
