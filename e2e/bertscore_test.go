package e2e

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/testkit/encodertest"
	"github.com/assay/assay/internal/testkit/fakellm"
)

// tinyHub serves the tiny models as acme/NAME, with a tokenizer that is padded
// to a size worth reporting.
func tinyHub(t *testing.T) *httptest.Server {
	mux := http.NewServeMux()
	mux.HandleFunc("/acme/{model}/resolve/{revision}/{file...}", func(w http.ResponseWriter, r *http.Request) {
		if _, err := os.Stat(encodertest.Tiny(r.PathValue("model"))); err != nil {
			w.WriteHeader(http.StatusUnauthorized) // The hub's answer for a name that it does not know.
			return
		}
		content, err := os.ReadFile(encodertest.Tiny(r.PathValue("model") + "/" + r.PathValue("file")))
		if err != nil {
			http.NotFound(w, r)
			return
		}
		if r.PathValue("file") == "tokenizer.json" {
			content = append(content, bytes.Repeat([]byte{' '}, 1e6)...)
		}
		w.Header().Set("X-Repo-Commit", strings.Repeat("a", 40))
		w.Header().Set("Etag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	})
	hub := httptest.NewServer(mux)
	t.Cleanup(hub.Close)
	return hub
}

// hubProject has one case, a model that answers it in other words, and an empty cache of the hub.
func hubProject(t *testing.T) (*project, *httptest.Server, *fakellm.Server) {
	t.Parallel()
	hub, fake := tinyHub(t), fakellm.New(t, fakellm.Say("It is freezing today."))
	p := newProject(t,
		append(fake.Env(), "HF_ENDPOINT="+hub.URL, "HF_HOME="+t.TempDir(), "HF_HUB_CACHE="+t.TempDir(), "HF_HUB_OFFLINE=", "HF_TOKEN=")...)
	p.write("cases.jsonl", `{"input": "How is the weather?", "expected": "The weather is cold today."}`)
	return p, hub, fake
}

func TestEmbeddingModelsAreDownloadedOnce(t *testing.T) {
	p, hub, _ := hubProject(t)
	p.write("suite.yaml", quizSuite+"metrics: [{type: bertscore, model: acme/bert}, {type: similarity, model: acme/sentences}]\n")
	run := []string{"run", "--config", "suite.yaml", "--output", "run.json"}
	p.assay(0, run...).says("Downloading acme/bert tokenizer.json: 1 of 1 MB", "Downloading acme/sentences").omits("longer than")
	hub.Close()
	p.assay(0, run...).omits("Downloading")
	// From the Python packages, as recorded in internal/metric/bertscore/testdata/tiny.
	for name, want := range map[string]float64{
		"bertscore": 0.9462751, "bertscore_precision": 0.9304289, "bertscore_recall": 0.9626703, "similarity": 0.9851902,
	} {
		p.wantNear("run.json", "metrics."+name, want, 1e-5)
	}
}

func TestAWrongEmbeddingModelCostsNoCall(t *testing.T) {
	p, _, fake := hubProject(t)
	for metric, phrase := range map[string]string{
		"{type: bertscore, model: acme/brt}":             "fix: check the name",
		"{type: bertscore, model: acme/bert, layer: 4}":  "has 3 layers",
		"{type: similarity, model: ./models/sentences}":  "there is no folder",
		"{type: similarity, model: anthropic/claude-xy}": "has no embeddings",
	} {
		p.write("suite.yaml", quizSuite+"metrics: ["+metric+"]\n")
		p.assay(2, "run", "--config", "suite.yaml").says("suite.yaml:4", phrase, "fix:")
	}
	if fake.Count() > 0 {
		t.Errorf("%d calls were paid for", fake.Count())
	}
}

func TestARunSaysThatATextWasTruncated(t *testing.T) {
	p, _, fake := hubProject(t)
	fake.Handle(fakellm.Say(strings.Repeat("a ", 100)))
	p.write("suite.yaml", quizSuite+"metrics: [{type: bertscore, model: acme/bert}]\n")
	p.assay(0, "run", "--config", "suite.yaml", "--output", "run.json").says("1 of 1 samples had a text longer than the 48 tokens")
	p.want("run.json", "per_case_results.0.notes.bertscore.reason", "the output was cut from 102 tokens to 48")
}

func TestSimilarityByAProvidersEmbeddings(t *testing.T) {
	p, _, fake := hubProject(t)
	fake.Handle(func(c fakellm.Call) fakellm.Reply {
		switch {
		case c.Embed == nil:
			return fakellm.Reply{Text: "east"}
		case c.Embed[0] == "east":
			return fakellm.Reply{Vectors: [][]float32{{2, 0}}}
		}
		return fakellm.Reply{Vectors: [][]float32{{3, 4}}}
	})
	p.write("suite.yaml", quizSuite+"metrics: [{type: similarity, model: openai/text-embedding-3-small}]\n")
	p.assay(0, "run", "--config", "suite.yaml", "--output", "run.json")
	p.want("run.json", "metrics.similarity", "0.6", `usage.#(role=="embedding").calls`, "2")
}
