package scaffold

import (
	"bytes"
	"os"
	"regexp"
	"slices"
	"strings"
	"text/template"
)

// planSuite returns a task's suite, its dataset and any other file that the suite names.
func planSuite(task string, models Models) ([]File, error) {
	body, cases := embedded(task+"/suite.yaml"), embedded(task+"/cases.jsonl")
	judged := !slices.Contains([]string{"classify", "extract"}, task)
	if task == "rag" { // The application calls its own model, so the best one is free to judge.
		models.Judge = models.Model
	}
	head, err := render("head.yaml", struct {
		Models
		Task   string
		Judged bool
	}{models, task, judged})

	// A line that starts with "#?" needs a key or a download. Each case ends with its recorded output.
	suite, needsKey := append(head, body...), regexp.MustCompile(`(?m)^( *)#\?( ?)`)
	note := ""
	if models.Recorded {
		suite = needsKey.ReplaceAll(suite, []byte("$1#$2"))
		note = "no API key was found in the environment or in .env, so this suite scores recorded outputs; its comments say how to go live"
		if keys := KeysSet(); len(keys) > 0 {
			note = "assay cannot tell which models you reach with " + strings.Join(keys, " or ") +
				", so this suite scores recorded outputs; to call one, uncomment the suite's settings and put its name under model"
		}
	} else {
		suite = needsKey.ReplaceAll(suite, []byte("$1"))
		cases = regexp.MustCompile(`(?m), "(output|transcript)": .*}$`).ReplaceAll(cases, []byte("}"))
		if note = "this suite tests " + models.Model.describe(); task == "rag" {
			note = "this suite tests the stand-in evals/rag_app.py"
		}
		if judged {
			note += ", and its judge is " + models.Judge.describe()
		}
	}
	planned := []File{
		{Path: "evals/configs/" + task + ".yaml", content: suite, notesIfNew: []string{note}},
		{Path: "evals/datasets/" + task + ".jsonl", content: cases},
	}
	if task == "rag" {
		planned = append(planned, File{Path: "evals/rag_app.py", content: embedded("rag/rag_app.py")})
	}
	return planned, err
}

// stillRecorded reports whether a suite was written with no key, and has been given no model or target since.
func stillRecorded(path string) bool {
	content, _ := os.ReadFile(path)
	return bytes.Contains(content, []byte("# assay init found no API key")) && !regexp.MustCompile(`(?m)^(model|target):`).Match(content)
}

func (m Model) describe() string { return m.Name + " (" + m.Key + ")" }

// render fills in one of the embedded files. GitHub's expressions and the suites' prompts have taken {{ and }}.
func render(name string, data any) ([]byte, error) {
	var out bytes.Buffer
	t := template.New(name).Delims("{%", "%}").Funcs(workflowFunctions)
	err := template.Must(t.ParseFS(files, "files/"+name)).Execute(&out, data)
	return out.Bytes(), err
}
