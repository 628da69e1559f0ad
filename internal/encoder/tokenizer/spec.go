package tokenizer

import (
	"errors"

	"github.com/go-json-experiment/json/jsontext"
)

// modelSpec is the "model" of a tokenizer.json.
type modelSpec struct {
	Type         string         `json:"type"`
	Vocabulary   jsontext.Value `json:"vocab"`
	Merges       []merge        `json:"merges"`
	Unknown      string         `json:"unk_token"`
	UnknownID    *int32         `json:"unk_id"`
	Prefix       string         `json:"continuing_subword_prefix"`
	Suffix       string         `json:"end_of_word_suffix"`
	LongestWord  int            `json:"max_input_chars_per_word"`
	ByteFallback bool           `json:"byte_fallback"`
	IgnoreMerges bool           `json:"ignore_merges"`
}

func (s modelSpec) build(byteLevel bool) (vocabulary, error) {
	// Older files, BERT's and RoBERTa's own among them, give no type.
	switch {
	case s.Type != "":
	case s.Merges != nil:
		s.Type = "BPE"
	case s.UnknownID != nil:
		s.Type = "Unigram"
	default:
		s.Type = "WordPiece"
	}
	switch {
	case s.ByteFallback:
		return nil, unsupported("setting", "byte_fallback")
	case s.Type == "BPE" && (!byteLevel || s.Prefix != "" || s.Suffix != "" || s.IgnoreMerges):
		return nil, errors.New("only plain byte-level BPE is supported")
	case s.Type == "BPE":
		return newBPE(s)
	case s.Type == "WordPiece" && !byteLevel:
		return newWordPiece(s)
	case s.Type == "Unigram" && !byteLevel:
		return newUnigram(s)
	}
	return nil, unsupported("model", s.Type)
}

// postProcessorSpec is the "post_processor" of a tokenizer.json.
type postProcessorSpec struct {
	Type   string `json:"type"`
	First  [2]any `json:"cls"` // A token and its id.
	Last   [2]any `json:"sep"`
	Single []struct {
		Special struct {
			Name string `json:"id"`
		} `json:"SpecialToken"`
	} `json:"single"`
	Special map[string]struct {
		IDs []int32 `json:"ids"`
	} `json:"special_tokens"`
	Steps []postProcessorSpec `json:"processors"`
}

func (t *Tokenizer) setSpecialTokens(s postProcessorSpec) error {
	switch s.Type {
	case "BertProcessing", "RobertaProcessing":
		first, hasFirst := s.First[1].(float64)
		last, hasLast := s.Last[1].(float64)
		if t.First, t.Last = int32(first), int32(last); hasFirst && hasLast {
			return nil
		}
	case "TemplateProcessing":
		if len(s.Single) != 3 {
			break
		}
		first, last := s.Special[s.Single[0].Special.Name].IDs, s.Special[s.Single[2].Special.Name].IDs
		if len(first) == 1 && len(last) == 1 {
			t.First, t.Last = first[0], last[0]
			return nil
		}
	case "Sequence":
		for _, step := range s.Steps {
			if step.Type != "ByteLevel" { // It only moves offsets.
				return t.setSpecialTokens(step)
			}
		}
	}
	return errors.New("the post_processor must put one token before a text and one after it")
}
