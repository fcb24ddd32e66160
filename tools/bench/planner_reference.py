"""Times RGoT's own training on sum, unchanged but for its logs. bench.planner runs this in the reference's Python."""

import importlib
import json
import sys
import time
from typing import Any

from stable_baselines3 import PPO


class TimedPPO(PPO):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        options.update(tensorboard_log=None, verbose=0)
        super().__init__(*arguments, **options)
        self.updates, self.seconds, self.started = 0, 0.0, time.process_time()

    def train(self) -> None:
        """The rollout that is in the buffer shows how good the last update's policy is: only a solved stop earns 1."""
        buffer = self.rollout_buffer
        solved = float((buffer.rewards > 0.99).sum() / buffer.episode_starts.sum())
        print(json.dumps({"updates": self.updates, "seconds": self.seconds, "solved": solved}), flush=True)
        if self.updates >= min(int(sys.argv[1]), 15):
            sys.exit()
        super().train()
        self.updates, self.seconds = self.updates + 1, time.process_time() - self.started


def main() -> None:
    training: Any = importlib.import_module("reinforced_graph_of_thoughts.agent.train_agent")
    task = importlib.import_module("reinforced_graph_of_thoughts.tasks.sum_list").sum_list_task
    inputs = importlib.import_module("reinforced_graph_of_thoughts.experiment").generate_init_state_sum_list
    training.PPO = TimedPPO
    training.train_agent(0, "", "sum_list", task, list(range(1, 33)), list(range(1, 65)), inputs)


if __name__ == "__main__":
    main()
