package encoder

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// The files that every model has.
const (
	ConfigFile    = "config.json"
	TokenizerFile = "tokenizer.json"
	WeightsFile   = "model.safetensors"
)

// Files is where a model is kept: a Folder, or a hub.Repository.
type Files interface {
	// Path returns a file's place on disk. The error is fs.ErrNotExist if the
	// model has no such file.
	Path(ctx context.Context, name string) (string, error)
}

// Folder is a model as save_pretrained writes it.
type Folder string

// Path returns the place of a file in the folder.
func (f Folder) Path(_ context.Context, name string) (string, error) {
	path := filepath.Join(string(f), name)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s: %w", path, fs.ErrNotExist)
	}
	return path, nil
}

// parseFile hands a file's text to parse, and names the file in any error.
func parseFile(ctx context.Context, files Files, name string, parse func([]byte) error) error {
	path, err := files.Path(ctx, name)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := parse(bytes.TrimPrefix(data, []byte("\uFEFF"))); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// readOptional decodes a JSON file that a model may lack.
func readOptional(ctx context.Context, files Files, name string, into any) error {
	err := parseFile(ctx, files, name, func(data []byte) error { return json.Unmarshal(data, into) })
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
