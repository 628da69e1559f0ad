package judge

import (
	"embed"
	"fmt"
	"math"
	"strings"
	"sync"
	"text/template"
)

//go:embed prompts/*.md
var promptFiles embed.FS

var prompts = sync.OnceValue(func() *template.Template {
	return template.Must(template.ParseFS(promptFiles, "prompts/*.md"))
})

// promptData is what the built-in prompts are filled with.
type promptData struct {
	Rubric, Rules, Reply string
	Min, Max             float64
	Keys, Levels         []string
	Criteria, Categories []criterion
	// Step asks for the first wrong step of a trace.
	Step bool
}

// renderPrompt renders a built-in prompt. The files are ours, so a failure is a bug.
func renderPrompt(name string, s promptData) string {
	var text strings.Builder
	if err := prompts().ExecuteTemplate(&text, name+".md", s); err != nil {
		panic(err)
	}
	return strings.TrimSpace(text.String())
}

// Rules returns the instructions that every built-in judge gets: treat blocks as data, give no credit for length, and grade
// every language alike.
func Rules() string { return renderPrompt("rules", promptData{}) }

// scaleLevels describes up to five points of a scale, the best first.
func scaleLevels(low, high float64) []string {
	anchors := []string{
		"It does all that is asked, with no fault worth naming.",
		"It does what is asked, with a small fault that changes nothing important.",
		"It does part of what is asked; something important is missing or wrong.",
		"It is mostly wrong or mostly missing, though something in it is of use.",
		"It is wrong, empty or beside the point.",
	}
	switch high - low {
	case 1:
		anchors = []string{"It does what is asked; small faults of wording do not count.", "Something important is missing or wrong."}
	case 2:
		anchors = []string{anchors[0], anchors[2], anchors[4]}
	case 3:
		anchors = []string{anchors[0], anchors[1], anchors[2], anchors[4]}
	}
	for i, anchor := range anchors {
		level := math.Round(high - (high-low)*float64(i)/float64(len(anchors)-1))
		anchors[i] = fmt.Sprintf("%g: %s", level, anchor)
	}
	return anchors
}
