"""Writes the tiny random models of the tests, and the ids that tokenizers gives.

    pip install torch 'transformers<5' sentence-transformers sentencepiece protobuf
    python scripts/bertscore/tiny_models.py

Run reference.py afterwards: the trainers do not repeat themselves exactly.
"""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

import sentencepiece
import torch
import transformers
from safetensors.torch import save_file
from sentence_transformers import SentenceTransformer, models
from tokenizers import Tokenizer, implementations

TESTDATA = Path(__file__).parents[2] / "internal/encoder/testdata"
MAX_TOKENS = 48
SHAPE = {"hidden_size": 32, "num_attention_heads": 2, "num_hidden_layers": 3}
HUB_TOKENIZERS = [
    "google-bert/bert-base-multilingual-cased",
    "FacebookAI/roberta-base",
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
]
CORPUS = [
    "The train leaves in the morning, and it's never late.",
    "A refund takes five working days; we'll write when it has left.",
    "The weather is cold today. It is freezing in the café, isn't it?",
    "Order 1024 shipped on 3 May: aaaa aaa aa, banana bandana!",
    "기차는 아침에 출발한다. 환불은 닷새 걸립니다.",
    "電車は朝に出発します。火车早上出发。",
    "Поезд уходит утром.",
]
AWKWARD = [
    *CORPUS,
    "",
    " ",
    "  two  spaces,\ta tab,\r\nCRLF \n\n and a tail  ",
    "It's I'LL we'd they've ''s 'tis 'd",
    "İstanbul ΟΔΟΣ Straße ǅ naïve cafe\u0301 e\u0301\u0323",
    "\u1100\u1175\u110e\u1161 ㄱㅏ か\u3099 ｶﾞ ＡＢＣ１２ ﬁn ½ Ⅷ x²",
    "no\u00a0break\u3000wide\u2028line\u0085next\u200bzero\u00adsoft\ufeffmark",
    "nul\x00bell\x07unit\x1fvt\x0bff\x0cdel\x7f\ufffd\ue000",
    "👩‍👩‍👧 🇰🇷 👍🏽 ❤️ 𝒳 \U00020000\U0002b820 \u0378",
    "$5+3=8 ^_^ `x` <b>|~ € — “q” … ¿a? a_b#c ##ing",
    "[CLS] a [SEP][MASK]b [mask] [UNK] [PAD] [SE",
    "<s> a </s><pad>b  <mask> c<unk> <MASK> <s",
    "▁ a▁b ▁▁c Ġd",
    "a" * 100 + " " + "a" * 101,
    "สวัสดีครับ مَرْحَبًا नमस्ते ٣٤",
    "3.14159 1,000,000 2024-05-03 v2x 007",
]


def word_pieces(scratch: Path, kind: Any, lowercase: bool) -> Any:
    trainer = implementations.BertWordPieceTokenizer(lowercase=lowercase)
    trainer.train_from_iterator(CORPUS, vocab_size=260, min_frequency=1)
    (vocabulary,) = trainer.save_model(str(scratch))
    return kind(vocabulary, do_lower_case=lowercase, model_max_length=MAX_TOKENS)


def byte_pairs(scratch: Path) -> Any:
    trainer = implementations.ByteLevelBPETokenizer()
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    trainer.train_from_iterator(CORPUS, 400, 1, special_tokens=special)
    files = trainer.save_model(str(scratch))
    return transformers.RobertaTokenizerFast(*files, model_max_length=MAX_TOKENS)


def unigrams(scratch: Path) -> Any:
    rules = scratch / "rules.tsv"
    rules.write_text("FF21\t41\nFB01\t66 69\n65 301\tE9\nA0\t20\n9\t20\nA\t20\n7\t\n")
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(CORPUS),
        model_prefix=scratch / "pieces",
        vocab_size=200,
        hard_vocab_limit=False,
        normalization_rule_tsv=rules,
        minloglevel=2,
    )
    return transformers.XLMRobertaTokenizerFast(
        str(scratch / "pieces.model"), model_max_length=MAX_TOKENS
    )


def save(name: str, model: Any, tokenizer: Any, dtype: torch.dtype) -> Path:
    folder = TESTDATA / name
    shutil.rmtree(folder, ignore_errors=True)
    model.config.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    (folder / "sentencepiece.bpe.model").unlink(missing_ok=True)
    tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    weights = {}
    for key, tensor in model.state_dict().items():
        if key.startswith(("cls.", "lm_head.", "vocab_")):
            continue
        # Fresh gains and biases are ones and zeros, which would hide their misuse.
        tensor = torch.randn_like(tensor) * 0.2 + ("orm.weight" in key)
        if name == "bert":  # As in Google's own checkpoints.
            key = key.replace("Norm.weight", "Norm.gamma")
            key = key.replace("Norm.bias", "Norm.beta")
        weights[key] = tensor.to(dtype)
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    return folder


def make_models(scratch: Path) -> None:
    torch.manual_seed(1)
    shape = SHAPE | {"intermediate_size": 72, "max_position_embeddings": 50}

    words = word_pieces(scratch, transformers.BertTokenizerFast, lowercase=True)
    config = transformers.BertConfig(len(words), **shape)
    save("bert", transformers.BertForMaskedLM(config), words, torch.float32)

    words = word_pieces(scratch, transformers.DistilBertTokenizerFast, lowercase=False)
    config = transformers.DistilBertConfig(
        len(words), MAX_TOKENS, n_layers=2, n_heads=3, dim=18, hidden_dim=40
    )
    save("distilbert", transformers.DistilBertForMaskedLM(config), words, torch.float16)

    words = byte_pairs(scratch)
    config = transformers.RobertaConfig(
        len(words), type_vocab_size=1, layer_norm_eps=1e-5, **shape
    )
    save("roberta", transformers.RobertaForMaskedLM(config), words, torch.float32)

    words = unigrams(scratch)
    config = transformers.BertConfig(len(words), **shape)
    folder = save("sentences", transformers.BertModel(config), words, torch.bfloat16)
    modules = [models.Transformer(str(folder), max_seq_length=40), models.Pooling(32)]
    SentenceTransformer(modules=modules).save(str(scratch / "sentences"))
    (folder / "1_Pooling").mkdir()
    for file in ["modules.json", "sentence_bert_config.json", "1_Pooling/config.json"]:
        shutil.copy(scratch / "sentences" / file, folder / file)


def record_ids() -> None:
    tokenizers = {
        path.parent.name: Tokenizer.from_file(str(path))
        for path in sorted(TESTDATA.glob("*/tokenizer.json"))
    } | {name: Tokenizer.from_pretrained(name) for name in HUB_TOKENIZERS}
    lines = []
    for text in AWKWARD:
        ids = {}
        for name, tokenizer in tokenizers.items():
            tokenizer.no_truncation()
            tokenizer.no_padding()
            ids[name] = tokenizer.encode(text).ids
        lines.append(json.dumps({"text": text, "ids": ids}, separators=(",", ":")))
    (TESTDATA / "ids.json").write_text("[\n" + ",\n".join(lines) + "\n]\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        make_models(Path(temporary))
    record_ids()
