package tokenizer

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/testkit/encodertest"
)

const unlimited = 1 << 30

func source(tb testing.TB, model string) string {
	tb.Helper()
	data, err := os.ReadFile(encodertest.File(tb, model, "tokenizer.json"))
	if err != nil {
		tb.Fatal(err)
	}
	return string(data)
}

func parse(tb testing.TB, source string) *Tokenizer {
	tb.Helper()
	tokenizer, err := Parse([]byte(source))
	if err != nil {
		tb.Fatal(err)
	}
	return tokenizer
}

// example is an awkward text and, by model, the ids that Hugging Face's tokenizers gives it.
type example struct {
	Text string
	IDs  map[string][]int32
}

func examples(tb testing.TB) (all []example) {
	tb.Helper()
	data, err := os.ReadFile(encodertest.Tiny("ids.json"))
	if err == nil {
		err = json.Unmarshal(data, &all)
	}
	if err != nil {
		tb.Fatal(err)
	}
	return all
}

func TestIDsEqualThoseOfTheTokenizersLibrary(t *testing.T) {
	t.Parallel()
	all := examples(t)
	for model := range all[0].IDs {
		t.Run(model, func(t *testing.T) {
			t.Parallel()
			tokenizer := parse(t, source(t, model))
			for _, e := range all {
				if got, total := tokenizer.Encode(e.Text, unlimited); !slices.Equal(got, e.IDs[model]) || total != len(got) {
					t.Errorf("%q\n got %v (%d)\nwant %v", e.Text, got, total, e.IDs[model])
				}
			}
		})
	}
}

// Each of these would take hours in quadratic time.
func TestEndlessTextsAreCut(t *testing.T) {
	t.Parallel()
	for _, model := range []string{"bert", "roberta", "sentences"} {
		tokenizer := parse(t, source(t, model))
		for _, unit := range []string{"a", " ", "火", "[", "<mask>", "\u0301"} {
			if ids, total := tokenizer.Encode(strings.Repeat(unit, 1<<17), 10); len(ids) != min(10, total) {
				t.Errorf("%s gives %d of %d tokens for %q", model, len(ids), total, unit)
			}
		}
	}
}

// The tokenizers library takes a mark, a format character or punctuation that is newer than Unicode 8 for a letter.
func TestRecentCharactersStayInTheirWord(t *testing.T) {
	t.Parallel()
	const word = "a\u08d7\u0891\u2e5bb"
	var words []string
	splitPunctuation(stripAccents(clean(word)), func(w string) { words = append(words, w) })
	if !slices.Equal(words, []string{word}) {
		t.Errorf("got %+q", words)
	}
}

func TestAddedTokens(t *testing.T) {
	t.Parallel()
	var added addedTokens
	for i, token := range []addedToken{
		{Content: "<a"}, {Content: "<ab>", TrimRight: true}, {Content: "<l>", TrimLeft: true}, {Content: "cat", SingleWord: true},
	} {
		token.ID = int32(i)
		added.add(token)
	}
	var parts []string
	added.split("x<ab>  y <l> <ac cats cat.",
		func(id int32) { parts = append(parts, string('0'+id)) }, func(rest string) { parts = append(parts, rest) })
	if got, want := strings.Join(parts, "|"), "x|1|y|2| |0|c cats |3|."; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOtherNormalizers(t *testing.T) {
	t.Parallel()
	steps := `"normalizer":{"type":"Sequence","normalizers":[{"type":"NFKC"},{"type":"Lowercase"},{"type":"Strip","strip_right":true},
		{"type":"Replace","pattern":{"Regex":" {2,}"},"content":"$1"},{"type":"Replace","pattern":{"String":"."},"content":"!"}]}`
	tokenizer := parse(t, strings.Replace(source(t, "roberta"), `"normalizer":null`, steps, 1))
	if got, want := tokenizer.normalize(" Ａﬁ   b. "), " afi$1b!"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWhatCannotBeMatchedIsRefused(t *testing.T) {
	t.Parallel()
	for _, row := range [][4]string{
		{"bert", `"BertNormalizer"`, `"Nmt"`, `normalizer "Nmt" is not supported`},
		{"bert", `"BertPreTokenizer"`, `"Digits"`, `pre_tokenizer "Digits" is not supported`},
		{"bert", `"TemplateProcessing"`, `"ByteLevel"`, "one token before"},
		{"bert", `"type":"WordPiece","unk_token":"[UNK]"`, `"type":"WordLevel"`, `model "WordLevel" is not supported`},
		{"bert", `"unk_token":"[UNK]"`, `"unk_token":"?!"`, `"?!" is not in the vocab`},
		{"roberta", `"merges":[`, `"merges":["no such",`, `merge of "no" and "such"`},
		{"roberta", `"ignore_merges":false`, `"ignore_merges":true`, "plain byte-level"},
		{"sentences", `"byte_fallback":false`, `"byte_fallback":true`, "byte_fallback"},
		{"sentences", `"precompiled_charsmap":"`, `"precompiled_charsmap":"////`, "cut short"},
	} {
		_, err := Parse([]byte(strings.Replace(source(t, row[0]), row[1], row[2], 1)))
		if err == nil || !strings.Contains(err.Error(), row[3]) {
			t.Errorf("with %s: got %v, want %q", row[2], err, row[3])
		}
	}
}

// fuzzEncode checks that any text gets ids of the vocabulary between the special tokens, and
// that a limit only ever drops tokens from the end.
func fuzzEncode(f *testing.F, model string, check func(t *testing.T, text string, ids []int32)) {
	tokenizer := parse(f, source(f, model))
	for _, e := range examples(f) {
		f.Add(e.Text, uint8(5))
	}
	f.Add("\xff\xc3(\xe2\x82", uint8(0))
	f.Fuzz(func(t *testing.T, text string, room uint8) {
		all, total := tokenizer.Encode(text, unlimited)
		if total != len(all) || all[0] != tokenizer.First || all[total-1] != tokenizer.Last || slices.Min(all) < 0 {
			t.Fatalf("%q gives %v, counted as %d", text, all, total)
		}
		want := append(slices.Clone(all[:min(total-1, int(room)+1)]), tokenizer.Last)
		if got, counted := tokenizer.Encode(text, int(room)+2); !slices.Equal(got, want) || counted != total {
			t.Fatalf("%q cut to %d gives %v of %d, want %v of %d", text, room, got, counted, want, total)
		}
		if check != nil {
			check(t, text, all[1:total-1])
		}
	})
}

func FuzzWordPiece(f *testing.F) { fuzzEncode(f, "bert", nil) }

func FuzzUnigram(f *testing.F) { fuzzEncode(f, "sentences", nil) }

// Byte-level BPE loses nothing: a text's tokens hold as many bytes as it does.
func FuzzBPE(f *testing.F) {
	var file struct {
		Model struct{ Vocab map[string]int32 }
	}
	if err := json.Unmarshal([]byte(source(f, "roberta")), &file); err != nil {
		f.Fatal(err)
	}
	sizes := map[int32]int{}
	for token, id := range file.Model.Vocab {
		sizes[id] = len([]rune(token))
	}
	fuzzEncode(f, "roberta", func(t *testing.T, text string, ids []int32) {
		size := 0
		for _, id := range ids {
			size += sizes[id]
		}
		if want := len(strings.ToValidUTF8(text, "\uFFFD")); size != want && !strings.Contains(text, "<mask>") { // It swallows spaces.
			t.Fatalf("the tokens of %q hold %d bytes, not %d", text, size, want)
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, model := range []string{"bert", "roberta", "sentences"} {
		f.Add(source(f, model))
	}
	f.Fuzz(func(t *testing.T, source string) {
		if tokenizer, err := Parse([]byte(source)); err == nil {
			if ids, total := tokenizer.Encode("The café's  Ａ [SEP] 기차 <mask>", 8); len(ids) != min(8, total) {
				t.Fatalf("%d of %d tokens", len(ids), total)
			}
		}
	})
}
