package detect

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/metric/structured"
)

// opensLikeJSON matches the start of an object, or of a list of objects. It lets in the quotes that models get wrong.
var opensLikeJSON = lazy.Regexp(`^(\[\s*)?\{\s*(["'“]|\w+\s*:)`)

// brokenJSON finds an answer that sets out to be JSON and is not.
func brokenJSON(text string) string {
	if at := strings.Index(text, "```json\n"); at >= 0 || strings.HasPrefix(text, "```\n") {
		inner, _ := metric.FirstCodeFence(text[max(at, 0):])
		text = strings.TrimSpace(inner)
	} else if at := strings.Index(text, `JSON: {"`); at >= 0 && strings.HasSuffix(text, "}") {
		text = text[at+len("JSON: "):]
	}
	if strings.IndexAny(text, "{[") != 0 || json.Valid([]byte(text)) || !opensLikeJSON().MatchString(text) {
		return ""
	}
	// One value after another is JSON Lines.
	for decoder := json.NewDecoder(strings.NewReader(text)); ; {
		if err := decoder.Decode(new(json.RawMessage)); errors.Is(err, io.EOF) {
			return ""
		} else if err != nil {
			return "it starts as JSON, but " + strings.Replace(err.Error(), "unexpected EOF", "it ends too soon", 1)
		}
	}
}

var (
	jsonTypes = []string{"json_equal", "json_fields", "json_schema"}
	toolTypes = []string{"tool_calls", "outcome"}
	// toolKinds maps the categories of those metrics' notes.
	toolKinds = map[string]string{
		structured.MissingCall: MissingToolCall, structured.UnexpectedCall: WrongToolCall, structured.WrongArguments: WrongToolCall,
		structured.WrongOrder: WrongToolCall, structured.ForbiddenCall: WrongToolCall,
	}
)

// fromScore returns what one of a sample's scores shows. A baseline keeps no reasons, so no check may rest on one alone.
func (f Finder) fromScore(r *eval.Result, d *eval.Definition, text string) Finding {
	value, scored := r.Scores[d.Name]
	if !scored || !d.Main || d.Negated || value == d.Max {
		return Finding{}
	}
	note := r.Notes[d.Name]
	found := Finding{Evidence: cmp.Or(note.Reason, fmt.Sprintf("%s is %.3g", d.Name, value)), Step: note.Step, Metric: d.Name}
	switch {
	case slices.Contains(toolTypes, d.Type):
		found.Kind = toolKinds[note.Category]
	case slices.Contains(jsonTypes, d.Type):
		if text != "" && !json.Valid([]byte(text)) && (note.Reason == "" || structured.SaysNotJSON(note.Reason)) {
			found.Kind = InvalidJSON
		}
	case d.TopK > 0:
		// With more relevant documents than places, a top k that holds nothing else has missed none that it could hold.
		if r.Scores[fmt.Sprint("precision_at_", d.TopK)] < 1 {
			found.Kind = MissedDocument
		}
	case d.Judge != "" && r.Failed([]eval.Definition{*d}):
		found.Kind = note.Category
	}
	if found.Kind == "" {
		return Finding{}
	}
	return found
}

func callAsText(o *eval.Output) Finding {
	if !o.HasCallAsText() {
		return Finding{}
	}
	return Finding{Kind: MissingToolCall, Evidence: "it wrote a tool call as text, which calls nothing"}
}

// garbledCall finds a call whose arguments were not JSON, and were therefore kept as a string that starts like an object.
func garbledCall(o *eval.Output) Finding {
	for _, call := range o.ToolCalls {
		if strings.HasPrefix(string(call.Arguments), `"{`) && !isEncodedJSON(call.Arguments) {
			return Finding{Kind: WrongToolCall, Evidence: "the arguments of " + call.Name + " are not JSON"}
		}
	}
	return Finding{}
}

func isEncodedJSON(quoted []byte) bool {
	var text string
	return json.Unmarshal(quoted, &text) == nil && json.Valid([]byte(text))
}

// toolLoop finds a call that is made minRepeats times with the same arguments and result, with no word from the user in between.
// A call whose result changes is polling, and no loop.
func toolLoop(o *eval.Output) Finding {
	if len(o.ToolCalls) < minRepeats {
		return Finding{}
	}
	steps, times := o.Steps(), map[[2]string]int{}
	for i := range steps {
		switch step := &steps[i]; {
		case step.Role == "user":
			clear(times)
		case step.Kind == eval.ToolCallStep:
			key := [2]string{step.CallText(), step.ResultText()}
			if times[key]++; times[key] == minRepeats {
				evidence := fmt.Sprintf("step %d calls %s for the third time", i+1, eval.Clip(key[0], 120))
				return Finding{Kind: ToolLoop, Evidence: evidence, Step: i + 1}
			}
		}
	}
	return Finding{}
}
