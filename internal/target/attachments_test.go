package target

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/fakellm"
	"github.com/assay/assay/internal/testkit/media"
)

// receiptCases returns a folder, and from its dataset a case with an image and a case with none.
func receiptCases(t *testing.T) (dir string, cases []*eval.Case) {
	dir = t.TempDir()
	testkit.Write(t, dir, "data/receipt.png", media.PNG(4, 4, 1))
	rows := `{"input": ` + media.UserMessage(`"Total?"`, `{"type": "image", "path": "receipt.png"}`) + "}\n" + `{"input": "Hello"}`
	for c, err := range (dataset.Source{Path: testkit.Write(t, dir, "data/cases.jsonl", rows)}).Cases() {
		if err != nil {
			t.Fatal(err)
		}
		cases = append(cases, c)
	}
	return dir, cases
}

func checkedAnswer(t *testing.T, target Target, c *eval.Case) string {
	t.Helper()
	if problems := target.Check(c); problems != nil {
		return problems.Error()
	}
	output, _, err := target.Answer(t.Context(), Call{Case: c})
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(output.Text, media.Base64(media.PNG(4, 4, 1)), "BYTES")
}

const receiptPart = `{"image_url":{"url":"data:image/png;base64,BYTES"},"type":"image_url"}`

func TestAPromptWrapsTheTextBesideAnImage(t *testing.T) {
	dir, cases := receiptCases(t)
	var sent eval.Message
	asker := fakellm.AskerFunc(func(_ context.Context, r llm.Request) (llm.Reply, error) {
		sent = r.Messages[0]
		return llm.Reply{}, nil
	})
	_, _, err := build(t, dir, `{model: gpt-5, prompt: "Answer: {{ input }}"}`).Answer(t.Context(), Call{Case: cases[0], Asker: asker})
	if err != nil || len(sent.Parts) != 2 || sent.Parts[0].Text != "Answer: Total?" || sent.Parts[1].Attachment.Name != "receipt.png" {
		t.Errorf("sent %+v, %v", sent, err)
	}
}

func TestACommandGetsAttachmentsOnStdin(t *testing.T) {
	testkit.Program(t, "cat")
	dir, cases := receiptCases(t)
	got := checkedAnswer(t, build(t, dir, `{target: {command: [cat]}, prompt: "Say {{ input }}"}`), cases[0])
	checkContains(t, got, `[{"role":"user","content":[{"text":"Say Total?","type":"text"},`+receiptPart+`]}]`)
}

func TestAFunctionGetsAttachments(t *testing.T) {
	testkit.Program(t, "python3")
	dir, cases := receiptCases(t)
	testkit.Write(t, dir, "app.py", `import base64
def answer(case):
    [one] = case["attachments"]
    return [one["name"], one["media_type"], open(one["path"], "rb").read() == base64.b64decode(one["data"]), case["input"][0]["content"]]
`)
	got := checkedAnswer(t, build(t, dir, `target: {python: "app.py:answer"}`), cases[0])
	checkContains(t, got, `["receipt.png","image/png",true,["Total?",`+receiptPart+`]]`)
}

func TestAServiceGetsAttachmentsOrTheRunIsRefused(t *testing.T) {
	dir, cases := receiptCases(t)
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(w, io.MultiReader(strings.NewReader("got "), r.Body))
	})
	const refusal = "has the image receipt.png, which the http target's request leaves out"
	for body, want := range map[string][2]string{
		`{m: "{{ messages }}"}`: {
			`{"content":[{"text":"Total?","type":"text"},` + receiptPart + `],"role":"user"}`, `"content":"Hello"`,
		},
		`{m: "{{ input }}"}`:       {receiptPart, `{"m":"Hello"}`},
		`{a: "{{ attachments }}"}`: {`{"a":[{"data":"BYTES","media_type":"image/png","name":"receipt.png"`, `{"a":[]}`},
		`{q: "{{ prompt }}"}`:      {refusal, `{"q":"Hello"}`},
		`{q: "Say {{ input }}"}`:   {refusal, `{"q":"Say Hello"}`},

		`{a: "{% if attachments %}{{ attachments[0].data }}{% endif %}"}`: {`{"a":"BYTES"}`, `{"a":""}`},
	} {
		target := build(t, dir, "target: {http: {url: "+url+", body: "+body+"}}")
		for i, c := range cases {
			checkContains(t, checkedAnswer(t, target, c), want[i])
		}
	}
}
