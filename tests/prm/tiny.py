"""Tiny random PRMs in the published ones' file layouts, each with a direct forward pass to compare against."""

import json

import torch
import transformers
from safetensors.torch import save_file
from tokenizers import Tokenizer, models, pre_tokenizers, trainers
from torch import nn

QUESTION = "Ann has 3 bags of 4 pears. How many pears?"
STEPS = ["Each bag has 4 pears.", "So 3 * 4 = 12,\n\nand 12 + 0 - 0 = 12.", "The answer is: 12"]
CONTEXT = 1024


class TinyPrm:
    def __init__(self, folder):
        torch.manual_seed(0)
        self.folder = folder
        self.build()
        self.tokenizer.save_pretrained(folder)
        self.body.config.save_pretrained(folder)
        self.save(self.weights)

    def make_body(self, config_class, **more):
        config = config_class(
            vocab_size=len(self.tokenizer),
            hidden_size=32,
            intermediate_size=48,
            num_hidden_layers=3,
            num_attention_heads=4,
            num_key_value_heads=2,
            **{"max_position_embeddings": CONTEXT} | more,
        )
        self.body = transformers.AutoModel.from_config(config).eval()
        for name, weight in self.body.named_parameters():  # the defaults leave biases at 0 and gains at 1
            nn.init.normal_(weight, mean="norm" in name, std=0.2)
        self.weights = self.body.state_dict(prefix="model.")

    def make_qwen(self, architecture, *special):
        tokenizer = transformers.Qwen2Tokenizer(bos_token="<|endoftext|>")
        self.tokenizer = tokenizer.train_new_from_iterator([QUESTION, *STEPS], 330, show_progress=False)
        self.tokenizer.add_tokens(["<|im_start|>", "<|im_end|>", *special], special_tokens=True)
        # The published configs name code of their own, which must not be looked for.
        remote = {"AutoConfig": "custom.Config", "AutoModel": f"custom.{architecture}"}
        self.make_body(transformers.Qwen2Config)
        self.body.config.update({"architectures": [architecture], "auto_map": remote})
        (self.folder / "custom.py").write_text("raise SystemExit('remote code ran')")

    def save_shards(self, weights, pattern, index, write):
        places = {name: pattern.format(number % 2 + 1) for number, name in enumerate(weights)}
        for file in set(places.values()):
            write({name: weights[name] for name in weights if places[name] == file}, self.folder / file)
        (self.folder / index).write_text(json.dumps({"metadata": {}, "weight_map": places}))

    def states(self, ids):
        return self.body(torch.tensor([ids])).last_hidden_state[0]


class Qwen(TinyPrm):
    def build(self):
        self.make_qwen("Qwen2ForProcessRewardModel", "<extra_0>")
        self.head = nn.Sequential(nn.Linear(32, 32), nn.ReLU(), nn.Linear(32, 2))
        self.weights |= self.head.state_dict(prefix="score.")

    def save(self, weights):
        self.save_shards(weights, "model-0000{}-of-00002.safetensors", "model.safetensors.index.json", save_file)

    def direct(self, question, steps):
        turns = {
            "system": r"Please reason step by step, and put your final answer within \boxed{}.",
            "user": question,
            "assistant": "".join(f"{step}<extra_0>" for step in steps),
        }
        ids = self.tokenizer.encode("".join(f"<|im_start|>{role}\n{turns[role]}<|im_end|>\n" for role in turns))
        tags = torch.tensor(ids) == self.tokenizer.convert_tokens_to_ids("<extra_0>")
        return self.head(self.states(ids)).softmax(-1)[tags, 1].tolist()


class Skywork(TinyPrm):
    def build(self):
        self.make_qwen("Qwen2ForRewardModel")
        self.head = nn.Linear(32, 1)
        self.weights |= self.head.state_dict(prefix="v_head.summary.")

    def save(self, weights):
        torch.save(weights, self.folder / "pytorch_model.bin")

    def direct(self, question, steps):
        ids, ends = self.tokenizer.encode(f"{self.tokenizer.bos_token}{question}\n"), []
        for step in steps:
            for line in step.split("\n"):
                ids += self.tokenizer.encode(line) + self.tokenizer.encode("\n")
            ends.append(len(ids) - 1)
        return self.head(self.states(ids)).sigmoid()[ends, 0].tolist()


class Shepherd(TinyPrm):
    def build(self):
        pieces = Tokenizer(models.BPE())
        pieces.pre_tokenizer = pre_tokenizers.Metaspace()
        reserved = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
        trainer = trainers.BpeTrainer(special_tokens=reserved, show_progress=False)
        pieces.train_from_iterator([QUESTION, *" ".join(STEPS).split(), "Step ки + -"], trainer)
        learnt = json.loads(pieces.to_str())["model"]
        self.tokenizer = transformers.LlamaTokenizer(
            vocab=learnt["vocab"], merges=[tuple(pair) for pair in learnt["merges"]], add_bos_token=True
        )
        self.make_body(transformers.MistralConfig, max_position_embeddings=8 * CONTEXT, sliding_window=CONTEXT)
        self.head = nn.Linear(32, len(self.tokenizer), bias=False)
        plus, minus = self.tokenizer.encode("+ -")[1:]
        with torch.no_grad():  # the likeliest token is always a sign
            direction = self.head.weight[plus].clone()
            self.head.weight.zero_()
            self.head.weight[plus], self.head.weight[minus] = direction, -direction
        self.weights |= self.head.state_dict(prefix="lm_head.")

    def save(self, weights):
        self.save_shards(weights, "pytorch_model-0000{}-of-00002.bin", "pytorch_model.bin.index.json", torch.save)

    def direct(self, question, steps):
        working = "\n".join(f"Step {number}: {step.strip()} ки" for number, step in enumerate(steps, 1))
        ids = self.tokenizer.encode(f"{question} {working}")
        tags = torch.tensor(ids) == self.tokenizer.encode("ки")[-1]
        logits = self.head(self.states(ids))[:, self.tokenizer.encode("+ -")[1:]]
        return logits.softmax(-1)[tags, 0].tolist()
