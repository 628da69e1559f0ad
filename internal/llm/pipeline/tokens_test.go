package pipeline

import (
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
)

func withParts(modelName string, parts ...eval.Part) *llm.Request {
	m := eval.Message{Role: "user"}
	m.SetParts(parts)
	return &llm.Request{Model: modelName, Messages: []eval.Message{m}}
}

func TestKeysFollowWhatIsAttached(t *testing.T) {
	text := eval.Part{Text: "q"}
	image := func(data, name, detail string) eval.Part {
		return eval.Part{Attachment: &eval.Attachment{MediaType: "image/png", Data: []byte(data), Name: name, Detail: detail}}
	}
	seen := map[string]int{}
	for i, parts := range [][]eval.Part{
		{text}, {text, image("a", "", "")}, {image("a", "", ""), text}, {text, image("b", "", "")}, {text, image("a", "", "low")},
		{text, {Attachment: &eval.Attachment{URL: "https://example.com/a"}}},
		{text, {Attachment: &eval.Attachment{URL: "https://example.com/b"}}},
	} {
		journalKey, cacheKey := requestKeys("e", withParts("m", parts...))
		for _, key := range []string{journalKey, cacheKey} {
			if other, taken := seen[key]; taken {
				t.Errorf("requests %d and %d share a key", other, i)
			}
			seen[key] = i
		}
	}
	if _, renamed := requestKeys("e", withParts("m", text, image("a", "renamed.png", ""))); seen[renamed] != 1 {
		t.Error("an image's name, which is not sent, changed the key")
	}
}

// The counts are from the providers' own formulas.
func TestEstimatesCoverWhatProvidersCharge(t *testing.T) {
	image := func(width, height int) eval.Attachment {
		return eval.Attachment{MediaType: "image/png", AttachmentInfo: eval.AttachmentInfo{Width: width, Height: height}}
	}
	for _, row := range []struct {
		what, model string
		attachment  eval.Attachment
		tokens      int
	}{
		{"85, and 170 for each of 4 tiles", "gpt-4o", image(1024, 1024), 765},
		{"2,833, and 5,667 for each of 6 tiles", "openai/gpt-4o-mini", image(2048, 4096), 36835},
		{"a token for 750 pixels", "claude-opus-4-6", image(1000, 1000), 1334},
		{"a token for each of 64 patches", "claude-opus-4-6", image(200, 200), 64},
		{"258 however small", "gemini-2.5-flash", image(16, 16), 258},
		{"an image by its URL", "claude-opus-4-6", eval.Attachment{URL: "https://example.com/a"}, 1600},
		{"3 pages", "claude-opus-4-6", eval.Attachment{MediaType: "application/pdf", AttachmentInfo: eval.AttachmentInfo{Pages: 3}}, 7000},
		{"258 a page", "gemini-2.5-flash",
			eval.Attachment{MediaType: "application/pdf", AttachmentInfo: eval.AttachmentInfo{Pages: 80}}, 80 * 258},
		{"60 pages by their URL", "claude-opus-4-6", eval.Attachment{MediaType: "application/pdf", URL: "https://example.com/a"}, 140000},
	} {
		request := withParts(row.model, eval.Part{Attachment: &row.attachment})
		likely, worst := estimateInputTokens(request, row.model), worstTokens(request, row.model).Input
		if likely.Low > row.tokens || likely.High < row.tokens || worst < likely.High {
			t.Errorf("%s on %s is %d tokens; the estimate is %v and the worst case %d", row.what, row.model, row.tokens, likely, worst)
		}
	}
}

func TestADeploymentsImagesCountAsItsModelsDo(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.provider.Deployments = map[string]string{"receipts": "gpt-4o-mini"}
		image := &eval.Attachment{MediaType: "image/png", AttachmentInfo: eval.AttachmentInfo{Width: 2048, Height: 4096}}
		c, err := f.newStack(Config{}).newCall(*withParts("local/receipts", eval.Part{Attachment: image}))
		if err != nil || c.worstTokens().Input < 36835 {
			f.Errorf("the worst case of 36,835 tokens is %v (%v)", c.worstTokens(), err)
		}
	})
}
