package metric

import (
	"errors"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/text/unicode/norm"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/problem"
)

// extractor returns the part of an output that a metric scores. Its error is the reason for the worst score.
type extractor func(output string) (string, error)

// newExtractor reads the key extract. It returns nil if that is not set.
func newExtractor(written any) (extractor, error) {
	if written == nil {
		return nil, nil
	}
	if written == "last_line" {
		return lastLine, nil
	}
	if how, _ := written.(map[string]any); len(how) == 1 {
		if pattern, _ := how["regex"].(string); pattern != "" {
			return regexExtractor(pattern)
		}
		if path := eval.Text(how["path"]); path != "" && !eval.IsNested(how["path"]) {
			return pathExtractor(path), nil
		}
	}
	return nil, problem.AtKey("extract", "extract cannot be "+eval.Clip(eval.Text(written), 60),
		"write last_line, {regex: 'Answer: (.*)'} or {path: result.total}")
}

func lastLine(output string) (string, error) {
	output = strings.TrimSpace(output)
	if output == "" {
		return "", errors.New("the output is empty")
	}
	return strings.TrimSpace(output[strings.LastIndexAny(output, "\r\n")+1:]), nil
}

// regexExtractor takes the last match, since a model that corrects itself ends with its answer. Of that match it takes the first
// group that matched anything, or the whole match if the pattern has no group.
func regexExtractor(source string) (extractor, error) {
	pattern, err := regexp.Compile(norm.NFC.String(source))
	if err != nil {
		return nil, problem.AtKey("extract", "the pattern is not valid: "+strings.TrimPrefix(err.Error(), "error parsing regexp: "),
			"use RE2 syntax, which has no lookaround or backreference; put the wanted part in ( )")
	}
	return func(output string) (string, error) {
		last := ""
		for _, match := range pattern.FindAllStringSubmatch(norm.NFC.String(output), -1) {
			for _, group := range match[min(1, pattern.NumSubexp()):] {
				if group = strings.TrimSpace(group); group != "" {
					last = group
					break
				}
			}
		}
		if last == "" {
			return "", errors.New("no match for " + eval.Clip(source, 60) + " in " + eval.Quote(output))
		}
		return last, nil
	}, nil
}

var bracketedIndex = lazy.Regexp(`\[(\d+)\]`)

// pathExtractor also takes JSONPath's $.items[0] for items.0, which would otherwise fail every output.
func pathExtractor(written string) extractor {
	path := strings.TrimPrefix(strings.TrimPrefix(bracketedIndex().ReplaceAllString(written, ".$1"), "$."), ".")
	return func(output string) (string, error) {
		if inner, fenced := FirstCodeFence(output); fenced && !gjson.Valid(output) {
			output = inner
		}
		if !gjson.Valid(output) {
			return "", errors.New("the output is not JSON: " + eval.Quote(output))
		}
		switch value := gjson.Get(output, path); {
		case !value.Exists():
			return "", errors.New("there is no " + written + " in " + eval.Clip(strings.Join(strings.Fields(output), " "), 100))
		case value.Type == gjson.String:
			return value.Str, nil
		default:
			return value.Raw, nil
		}
	}
}

// extracted returns the input as the metric sees it: with only the part of the text that the key extract picks. The error says why the
// output has no such part.
func (b *Built) extracted(in *Input) (*Input, error) {
	if b.extract == nil {
		return in, nil
	}
	part, err := b.extract(in.Text)
	if err != nil {
		return nil, err
	}
	sample, own := *in.Sample, *in
	sample.Text, sample.Structured, own.Sample = part, false, &sample
	return &own, nil
}

// nothingExtracted returns the scores of an output that lacks the part to be scored. It is a wrong answer, even under not: true.
func (b *Built) nothingExtracted(why error) []eval.Score {
	note := eval.Note{Status: eval.Scored}
	if b.Definitions[0].Audit > 0 {
		note.Stratum = eval.StratumLow // Its value is known without a judge, so it must not be estimated from the audit.
	}
	scores := b.ScoresWithNote(note)
	scores[0].Reason = "nothing to extract: " + why.Error()
	return scores
}

// FirstCodeFence returns what the first Markdown code fence holds.
func FirstCodeFence(output string) (string, bool) {
	const fence = "```"
	_, body, ok := strings.Cut(output, fence)
	if !ok {
		return "", false
	}
	body = strings.TrimLeft(body, "`")
	if language, rest, ok := strings.Cut(body, "\n"); ok && !strings.ContainsAny(language, "{[\"`") {
		body = rest
	} else {
		body = strings.TrimPrefix(body, "json")
	}
	// A JSON string may hold backticks but no line break, so a fence that starts a line is the real end.
	if inner, _, ok := strings.Cut(body, "\n"+fence); ok {
		return inner, true
	}
	if end := strings.LastIndex(body, fence); end >= 0 {
		body = body[:end]
	}
	return strings.TrimRight(body, "`"), true
}
