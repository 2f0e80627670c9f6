"""Trains Stable-Baselines3's SAC on the vector environment, exports it as ONNX, and plays it on the virtual NAO.

    naocup virtual-nao --learner-port 9559 --observer-port 9560    # in another terminal
    python stable_baselines3_policy.py --learner 127.0.0.1:9559 --observer 127.0.0.1:9560

It needs the extras sb3 and onnx. Training is brief by default, so expect few catches.
"""

import argparse
from pathlib import Path

import gymnasium
import torch
from stable_baselines3 import SAC
from stable_baselines3.common.vec_env import VecNormalize

from entrypoints import wiring
from entrypoints.jobs.playing import play_on_robot

GAME, MODEL_PATH = "entrypoints.gym:NaoBallInCup-v0", Path("sac.onnx")
HYPERPARAMETERS = {"gradient_steps": 3, "n_steps": 8, "ent_coef": "auto_0.01", "policy_kwargs": {"net_arch": [64, 64]}}


class DeterministicPolicy(torch.nn.Module):
    """SAC's mean action, on unnormalized observations: the model must contain what `VecNormalize` computes."""

    def __init__(self, actor, normalizer):
        super().__init__()
        self.actor, self.limit = actor, normalizer.clip_obs
        self.mean = torch.tensor(normalizer.obs_rms.mean).float()
        self.deviation = torch.tensor(normalizer.obs_rms.var + normalizer.epsilon).sqrt().float()

    def forward(self, observations):
        inputs = ((observations - self.mean) / self.deviation).clamp(-self.limit, self.limit)
        return self.actor.get_action_dist_params(inputs)[0].tanh()


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--learner", required=True)
    parser.add_argument("--observer", required=True)
    parser.add_argument("--training-steps", type=int, default=100_000)
    parser.add_argument("--episode-steps", type=int, default=50)
    arguments = parser.parse_args()

    changes = {"game": {"max_steps": arguments.episode_steps}}
    games = gymnasium.make_vec(GAME, num_envs=128, autoreset_mode="SameStep", settings=changes)
    normalizer = VecNormalize(wiring.create_vec_env(games), norm_reward=False)
    model = SAC("MlpPolicy", normalizer, seed=0, device="cpu", **HYPERPARAMETERS).learn(arguments.training_steps)

    policy, sample = DeterministicPolicy(model.actor, normalizer), torch.zeros(1, *games.single_observation_space.shape)
    torch.onnx.export(policy, (sample,), MODEL_PATH, dynamo=False)  # the default exporter needs onnxscript

    robot = {"backend": "nao", "nao": {"learner": arguments.learner, "observer": arguments.observer}}
    score, log_directory = play_on_robot(None, changes, robot, policy=MODEL_PATH)
    print(f"Trained for {model.num_timesteps} steps. Caught {score.success_rate:.0%}; see {log_directory}.")
