"""Trains the planner's policies with PPO, in a simulator."""
