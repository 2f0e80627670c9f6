"""Small simulated tasks after Peters, Kober and Schaal, "Policy Learning Algorithms for Motor Skills"."""

import gymnasium


def register_motor_tasks() -> None:
    """Register the tasks. Exported Minari datasets store these entry points, so they must not change."""
    gymnasium.register("SwingUp-v0", "adapters.gym.motor.swing_up:SwingUp", max_episode_steps=70)
    gymnasium.register("TBall-v0", "adapters.gym.motor.t_ball:TBall", max_episode_steps=40)
    gymnasium.register("ThreeJointArm-v0", "adapters.gym.motor.three_joint_arm:ThreeJointArm", max_episode_steps=150)
