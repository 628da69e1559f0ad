package bertscore

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/assay/assay/internal/encoder"
	"github.com/assay/assay/internal/encoder/hub"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/problem"
)

// hubPrefix marks a name as one on the hub, where it could otherwise be read as a folder or a provider's model.
const hubPrefix = "hf:"

// modelSource is a local model as a suite names it.
type modelSource struct {
	name  string
	files encoder.Files
	// identity is the same on every machine that has this model.
	identity string
	// defaultLayer is the one that the bert-score package uses, or 0 if it has none.
	defaultLayer int
	// folder is where the model is, or for a hub model where a folder of its name would be.
	folder string
	onHub  bool
}

// findSource resolves a model's name without using the network. A folder of that name is preferred to the hub.
func findSource(name string, env metric.Env) (modelSource, error) {
	s := modelSource{name: name, folder: name}
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(name, "~/") {
		s.folder = filepath.Join(home, name[1:])
	} else if !filepath.IsAbs(name) {
		s.folder = filepath.Join(env.Dir, name)
	}
	if info, err := os.Stat(s.folder); err == nil && info.IsDir() && name != "" {
		s.files, s.defaultLayer = encoder.Folder(s.folder), defaultLayerOfFolder(s.folder)
		if s.identity, err = hashFolder(s.folder); err != nil {
			return s, s.loadError(err)
		}
		return s, nil
	}
	id, revision, pinned := strings.Cut(strings.TrimPrefix(name, hubPrefix), "@")
	if s.identity, s.defaultLayer = lookUpModel(id); pinned {
		s.identity += "@" + revision
	}
	repository, err := hub.FromEnvironment(os.Getenv, env.Progress).Repository(s.identity)
	if err != nil {
		return s, problem.AtKey("model", fmt.Sprintf("there is no folder %s, and %v", s.folder, err),
			"name the model's folder, relative to the suite, or a model on the hub such as "+defaultTokenModel)
	}
	s.files, s.onHub = repository, true
	return s, nil
}

// hashFolder hashes the model in a folder. Of a large file it reads only evenly spaced blocks, so that loading a suite stays
// fast. Any training changes those blocks.
func hashFolder(folder string) (string, error) {
	const samples, sampleSize = 256, 4096
	hash := sha256.New()
	digest := func(name string) error {
		file, err := os.Open(filepath.Join(folder, name))
		if err != nil {
			return err
		}
		defer file.Close()
		size, err := file.Seek(0, io.SeekEnd)
		fmt.Fprintln(hash, name, size)
		for at := int64(0); at < size && err == nil; at += max(sampleSize, size/samples) {
			_, err = io.Copy(hash, io.NewSectionReader(file, at, sampleSize))
		}
		return err
	}
	for _, name := range []string{encoder.ConfigFile, encoder.TokenizerFile, encoder.WeightsFile} {
		if err := digest(name); err != nil {
			return "", err
		}
	}
	for _, name := range []string{"tokenizer_config.json", "modules.json", "sentence_bert_config.json", "1_Pooling/config.json"} {
		if err := digest(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), nil
}

// loadError explains why the model cannot be used.
func (s modelSource) loadError(err error) error {
	if _, ok := problem.As(err); ok {
		return err
	}
	fix := "use a BERT, DistilBERT or RoBERTa model with config.json, tokenizer.json and model.safetensors, as save_pretrained writes them"
	switch _, unreachable := errors.AsType[hub.UnreachableError](err); {
	case errors.Is(err, hub.ErrOffline):
		fix = "run once without HF_HUB_OFFLINE, or set model to a folder that holds it"
	case unreachable:
		fix = "run again once the hub can be reached (HF_ENDPOINT names a mirror), or set model to a folder that holds it"
	case errors.Is(err, hub.ErrNoModel):
		fix = fmt.Sprintf("check the name, which is owner/name on the hub; there is no folder %s either", s.folder)
	}
	return problem.AtKey("model", fmt.Sprintf("cannot load the model %s: %v", s.name, err), fix)
}
