from reckon_methods.navigation import network
from reckon_methods.navigation.policy_file import PolicyFile
from reckon_methods.navigation.spaces import SPACES


def policy_preferring(*order, strategy="navigate", **changes):
    """A policy whose Q-values rank the blocks in that order, in every state."""
    fields = {"features": SPACES[strategy].features, "blocks": SPACES[strategy].blocks} | changes
    shapes = network.shapes(len(fields["features"]), len(fields["blocks"]))
    layers = {name: ([[0.0] * outputs] * inputs, [0.0] * outputs) for name, (inputs, outputs) in shapes.items()}
    ranks = [len(order) - order.index(block) if block in order else 0 for block in fields["blocks"]]
    layers["advantage"] = layers["advantage"][0], ranks
    return PolicyFile(strategy=strategy, model="scripted", data={}, settings={}, layers=layers, **fields)
