package failures

import (
	"embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/metric/detect"
	"github.com/assay/assay/internal/metric/judge/judgekit"
)

//go:embed prompts/*.md
var prompts embed.FS

const (
	// maxKinds is as prompts/propose.md says.
	maxKinds = 8
	// maxProposedFrom is how many descriptions the kinds are proposed from.
	maxProposedFrom = 200
	// These limit the characters of what a judge writes.
	maxName, maxSentence = 60, 300

	noneFits   = "none"
	textSchema = `{"type":"string"}`
)

// ProposedKind is a kind of failure that a judge found in the descriptions.
type ProposedKind struct{ Name, Description string }

// description is what a judge says of one sample.
type description struct {
	fault  string
	failed bool
}

func (j Judge) request(prompt string, schema []byte, blocks ...judgekit.Block) llm.Request {
	system, _ := prompts.ReadFile("prompts/" + prompt + ".md") // The names are ours.
	question := judgekit.Question{System: string(system), User: judgekit.NewFence(blocks...).Message(blocks...), Schema: schema}
	return judgekit.Model{Name: j.Model}.Request(question, &eval.Sample{})
}

func (j Judge) describeRequest(f *Failure) llm.Request {
	fault := judgekit.Property{Name: "fault", Schema: textSchema}
	if f.known {
		return j.request("describe", judgekit.Schema(fault), f.blocks()...)
	}
	return j.request("inspect", judgekit.Schema(fault, judgekit.Property{Name: "failed", Schema: `{"type":"boolean"}`}), f.blocks()...)
}

func (f *Failure) readDescription(text string) (description, error) {
	reply, err := judgekit.FindObject(text, "fault")
	if err != nil {
		return description{}, err
	}
	failed, stated := eval.ParseBool(reply.Text("failed"))
	d := description{oneLine(reply.Text("fault"), maxSentence), f.known || failed}
	switch {
	case !f.known && !stated:
		return d, errors.New(`its "failed" is neither true nor false`)
	case d.failed && d.fault == "":
		return d, errors.New("it names no fault")
	}
	return d, nil
}

func oneLine(text string, limit int) string {
	return eval.Clip(strings.Join(strings.Fields(text), " "), limit)
}

// proposeRequest takes evenly spaced faults if there are too many, so that every part of the dataset has its say.
func (j Judge) proposeRequest(faults []string) llm.Request {
	shown := make([]string, min(len(faults), maxProposedFrom))
	for i := range shown {
		shown[i] = "- " + faults[i*len(faults)/len(shown)]
	}
	kind := judgekit.Schema(judgekit.Property{Name: "name", Schema: textSchema}, judgekit.Property{Name: "description", Schema: textSchema})
	// A small model never ends a list, and not every provider's schemas can limit one. So each kind has a key of its own.
	keys := make([]judgekit.Property, maxKinds)
	for i := range keys {
		keys[i] = judgekit.Property{Name: kindKey(i), Schema: string(kind)}
	}
	return j.request("propose", judgekit.Schema(keys...), judgekit.Block{Name: "faults", Text: strings.Join(shown, "\n")})
}

func kindKey(i int) string { return fmt.Sprint("kind_", i+1) }

func readKinds(text string) (kinds []ProposedKind, _ error) {
	reply, err := judgekit.FindObject(text, kindKey(0))
	if err != nil {
		return nil, err
	}
	for i := range maxKinds {
		fields := judgekit.AsObject(reply[kindKey(i)])
		kind := ProposedKind{oneLine(fields.Text("name"), maxName), oneLine(fields.Text("description"), maxSentence)}
		if fields["name"] == nil && eval.Text(reply[kindKey(i)]) != "" {
			return nil, fmt.Errorf(`its %s has no "name"`, kindKey(i))
		}
		// A judge's count must not be added to one that needs no model.
		if slices.ContainsFunc(detect.Kinds(), func(known string) bool { return sameName(known, kind.Name) }) {
			kind.Name += " (judged)"
		}
		if kind.Name != "" && !sameName(kind.Name, noneFits) && indexOf(kinds, kind.Name) < 0 {
			kinds = append(kinds, kind)
		}
	}
	return kinds, nil
}

func sameName(a, b string) bool { return eval.Fold(a) == eval.Fold(b) }

func indexOf(kinds []ProposedKind, name string) int {
	return slices.IndexFunc(kinds, func(k ProposedKind) bool { return sameName(k.Name, name) })
}

func (j Judge) assignRequest(kinds []ProposedKind, fault string) llm.Request {
	var names, lines []string
	for _, kind := range kinds {
		names, lines = append(names, kind.Name), append(lines, kind.Name+": "+kind.Description)
	}
	oneOf := `{"type":"string","enum":` + eval.Text(append(names, noneFits)) + `}`
	return j.request("assign", judgekit.Schema(judgekit.Property{Name: "kind", Schema: oneOf}),
		judgekit.Block{Name: "kinds", Text: strings.Join(lines, "\n")}, judgekit.Block{Name: "fault", Text: fault})
}

// readAssignment returns the name of one of the kinds, or noKind.
func readAssignment(kinds []ProposedKind, text string) (string, error) {
	reply, err := judgekit.FindObject(text, "kind")
	if err != nil {
		return "", err
	}
	name := reply.Text("kind")
	if i := indexOf(kinds, name); i >= 0 {
		return kinds[i].Name, nil
	}
	if !sameName(name, noneFits) {
		return "", fmt.Errorf("its kind is %s, which is not one of those listed", eval.Quote(name))
	}
	return noKind, nil
}
