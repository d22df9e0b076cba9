"""`gen transformer --model config.json`."""

import json

import pytest

SHAPE = {"num_hidden_layers": 4, "hidden_size": 64, "num_attention_heads": 8, "vocab_size": 100}
FLAGS = ["--layers", 4, "--hidden", 64, "--heads", 8, "--vocab", 100, "--seq", 256]
LLAMA = [*FLAGS, "--gated", "--attention", "flash", "--ffn", 96]


@pytest.fixture
def config(tmp_path):
    def write(nested=False, **keys):
        keys = SHAPE | {"max_position_embeddings": 256, "intermediate_size": 96} | keys
        (tmp_path / "ours").mkdir(exist_ok=True)
        document = {"model_type": "multimodal", "text_config": keys} if nested else keys
        (tmp_path / "ours/config.json").write_text(json.dumps(document, indent=1))
        return ["--model", "ours/config.json"]

    return write


def step_of(rankcast, flags):
    rankcast("gen", "transformer", *flags, "-o", "step.json")
    step = json.loads((rankcast.folder / "step.json").read_text())
    del step["workload_name"], step["metadata"]
    return step


@pytest.mark.parametrize(
    ("keys", "flags"),
    [
        ({"model_type": "llama", "num_key_value_heads": 2, "head_dim": None}, "--kv-heads 2"),
        ({"model_type": "llama", "tie_word_embeddings": True}, "--tied"),
        ({"model_type": "mistral", "sliding_window": 32}, "--window 32"),
        (
            {"model_type": "qwen3", "head_dim": 16, "sliding_window": 32, "use_sliding_window": 0},
            "--head-size 16 --qk-norm",
        ),
        (
            {
                "model_type": "mistral",
                "sliding_window": 32,
                "layer_types": ["sliding_attention", "full_attention"] * 2,
            },
            "--window 32 --full-every 2",
        ),
        ({"model_type": "arcee"}, "--mlp relu2"),
        ({"model_type": "llama", "attention_bias": True, "mlp_bias": True}, "--bias"),
        (
            {
                "model_type": "glm4_moe_lite",
                "n_routed_experts": 8,
                "num_experts_per_tok": 2,
                "n_group": 4,
                "topk_group": 1,
                "mlp_layer_types": ["dense", "sparse", "sparse", "sparse"],
            },
            "--experts 8 --dense-layers 1 --expert-groups 4 --top-groups 1",
        ),
        (
            {"model_type": "mixtral", "num_local_experts": 8, "num_experts_per_tok": 3},
            "--experts 8 --top-k 3",
        ),
        (
            {
                "model_type": "deepseek_v3",
                "q_lora_rank": None,
                "kv_lora_rank": 24,
                "qk_nope_head_dim": 16,
                "qk_rope_head_dim": 4,
                "v_head_dim": 16,
                "n_routed_experts": 8,
                "num_experts_per_tok": 2,
                "moe_intermediate_size": 20,
                "n_shared_experts": 2,
                "first_k_dense_replace": 1,
                "num_nextn_predict_layers": 1,
            },
            "--kv-rank 24 --head-size 16 --rope-size 4 --experts 8 --expert-ffn 20 "
            "--shared-ffn 40 --dense-layers 1 --mtp 1",
        ),
        (
            {
                "nested": True,
                "model_type": "llama4_text",
                "intermediate_size": 20,
                "intermediate_size_mlp": 96,
                "num_local_experts": 4,
                "num_experts_per_tok": 1,
                "interleave_moe_layer_step": 2,
            },
            "--experts 4 --top-k 1 --expert-ffn 20 --shared-ffn 20 --expert-every 2",
        ),
    ],
)
def test_a_configuration_gives_the_step_of_its_flags(rankcast, config, keys, flags):
    assert step_of(rankcast, config(**keys)) == step_of(rankcast, LLAMA + flags.split())


def test_gpt2_has_its_published_parameters(rankcast, tmp_path):
    keys = {"n_layer": 12, "n_embd": 768, "n_head": 12, "n_positions": 1024, "vocab_size": 50257}
    (tmp_path / "gpt2.json").write_text(json.dumps({"model_type": "gpt2", "n_inner": None} | keys))
    assert step_of(rankcast, ["--model", "gpt2.json"])["training"]["parameters"] == 124_439_808


def test_gemma3_takes_the_sizes_that_its_file_leaves_out(rankcast, tmp_path):
    text = {"num_hidden_layers": 34, "hidden_size": 2560, "intermediate_size": 10240}
    (tmp_path / "4b.json").write_text(json.dumps({"model_type": "gemma3", "text_config": text}))
    parameters = step_of(rankcast, ["--model", "4b.json"])["training"]["parameters"]
    assert parameters == pytest.approx(3.88e9, rel=0.001)


def test_the_folder_names_the_model_and_flags_override_it(rankcast, config):
    config(model_type="llama")
    made = rankcast("gen", "transformer", "--model", "ours", "--seq", 64, "--dp", 2, "-o", "s.json")
    assert "ours-dp2" in made.stdout and "128 tokens" in made.stdout


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"model_type": "nemotron_h"}, "the architecture 'nemotron_h' is not modelled"),
        ({"model_type": "qwen3", "layer_types": ["linear_attention"]}, "'linear_attention'"),
        ({"model_type": "llama", "hidden_size": "wide"}, "hidden_size"),
        ({"model_type": "mixtral", "num_local_experts": 8}, "num_experts_per_tok"),
        ({}, "model_type"),
        ({"model_type": "mixtral"}, "num_local_experts"),
        ({"model_type": "llama", "intermediate_size": None}, "intermediate_size"),
        ({"model_type": "llama", "num_key_value_heads": 3}, "num_key_value_heads is 3"),
        # Python writes this limit as Infinity, which is not JSON.
        ({"model_type": "mamba2", "time_step_limit": [0, float("inf")]}, "'mamba2' is not"),
        ({"model_type": "deepseek_v3", "index_topk": 2048}, "sparse attention"),
    ],
)
def test_what_is_not_modelled_is_refused_by_name(rankcast, config, keys, message):
    error = rankcast("gen", "transformer", *config(**keys), "-o", "s.json", status=2).stderr
    assert message in error and "config.json:" in error


def test_a_hub_name_is_not_downloaded(rankcast):
    command = ["gen", "transformer", "--model", "Qwen/Qwen3-8B", "-o", "s.json"]
    assert "config.json" in rankcast(*command, status=2).stderr
