package judge

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric/judge/judgekit"
	"github.com/assay/assay/internal/problem"
)

// noCategory is the judge's answer when none of the categories fits.
const noCategory = "none"

// scoreKeys returns the names of the scores in a JSON reply.
func (r *rubricGrader) scoreKeys() []string {
	if len(r.criteria) == 0 {
		return []string{"score"}
	}
	keys := make([]string, len(r.criteria))
	for i, c := range r.criteria {
		keys[i] = strings.ToLower(c.Name)
	}
	return keys
}

// replyFormat tells the judge how to format its reply. It is empty if the user's prompt asks for one of its choices.
func (r *rubricGrader) replyFormat(wholeTrace bool) string {
	if r.choices != nil {
		return ""
	}
	return renderPrompt("reply", promptData{
		Min: r.low, Max: r.high, Keys: r.scoreKeys(), Categories: r.categories, Step: r.asksForStep(wholeTrace),
	})
}

func (r *rubricGrader) schema(wholeTrace bool) []byte {
	if r.choices != nil {
		return nil
	}
	properties := []judgekit.Property{judgekit.ReasonProperty}
	if r.asksForStep(wholeTrace) {
		properties = append(properties, judgekit.Property{Name: "step", Schema: `{"type":"integer"}`})
	}
	if r.categories != nil {
		oneOf := `{"type":"string","enum":` + eval.Text(r.categoryNames()) + `}`
		properties = append(properties, judgekit.Property{Name: "category", Schema: oneOf})
	}
	for _, key := range r.scoreKeys() {
		properties = append(properties, judgekit.Property{Name: key, Schema: `{"type":"number"}`})
	}
	return judgekit.Schema(properties...)
}

// parseReply turns a reply into scores. With criteria, the main one is their mean.
func (r *rubricGrader) parseReply(text string) ([]eval.Score, error) {
	if r.choices != nil {
		value, err := r.choices.Read(text)
		return []eval.Score{{Value: value, Note: eval.Note{Reason: strings.TrimSpace(text)}}}, err
	}
	keys := r.scoreKeys()
	object, err := judgekit.FindObject(text, keys...)
	if err != nil {
		return nil, err
	}
	scores := []eval.Score{{Note: eval.Note{Reason: object.Text("reason")}}}
	if err := r.readCategory(object, &scores[0].Note); err != nil {
		return nil, err
	}
	if r.asksForStep(true) {
		scores[0].Step, _ = strconv.Atoi(object.Text("step")) // A verdict stands without it.
	}
	for _, key := range keys {
		value, err := object.Number(key, r.low, r.high)
		if err != nil {
			return nil, err
		}
		scores[0].Value += value
		scores = append(scores, eval.Score{Value: value})
	}
	scores[0].Value /= float64(len(keys))
	return scores[:1+len(r.criteria)], nil
}

// asksForStep reports whether the reply names the first wrong step. A criterion may have taken that key.
func (r *rubricGrader) asksForStep(wholeTrace bool) bool {
	return wholeTrace && r.userPrompt == nil && !slices.Contains(r.scoreKeys(), "step")
}

func (r *rubricGrader) categoryNames() (names []string) {
	for _, c := range r.categories {
		names = append(names, c.Name)
	}
	return append(names, noCategory)
}

func (r *rubricGrader) checkCategories() error {
	taken := map[string]bool{"": true, noCategory: true}
	for _, c := range r.categories {
		if taken[eval.Fold(c.Name)] {
			return problem.AtKey("categories", fmt.Sprintf("the name %q is empty or already taken", c.Name),
				`give each category a name of its own; the judge can always answer "none"`)
		}
		taken[eval.Fold(c.Name)] = true
	}
	if r.categories != nil && slices.Contains(r.scoreKeys(), "category") {
		return problem.AtKey("criteria", `the name "category" is taken by the option categories`, "give this criterion another name")
	}
	return nil
}

// readCategory puts the reply's category in the note, and before its reason, where every report shows it.
func (r *rubricGrader) readCategory(reply judgekit.Object, note *eval.Note) error {
	if r.categories == nil {
		return nil
	}
	names, picked := r.categoryNames(), reply.Text("category")
	if value, given := reply["category"]; given && value == nil {
		picked = noCategory
	}
	switch i := slices.IndexFunc(names, func(name string) bool { return eval.Fold(name) == eval.Fold(picked) }); {
	case i < 0:
		return fmt.Errorf("its category is %s, which is not one of those listed", eval.Quote(picked))
	case names[i] != noCategory:
		note.Category, note.Reason = names[i], strings.TrimSpace("["+names[i]+"] "+note.Reason)
	}
	return nil
}
