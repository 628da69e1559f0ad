package dataset

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"path/filepath"
	"strings"
)

// maxUnzippedYAML limits a gzipped YAML file, since all of it is held in memory and its own size says little.
const maxUnzippedYAML = 64 << 20

// isGzipped reports whether a path names a gzipped file. pandas writes NAME.parquet.gz for a Parquet file whose pages are gzipped.
func isGzipped(path string) bool {
	return strings.EqualFold(filepath.Ext(path), ".gz") && formatOf(path) != formatParquet
}

// extensionOf returns a path's extension in lower case, leaving out any .gz.
func extensionOf(path string) string {
	return filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz"))
}

// unzip returns the content of the file, which is gzipped if its name says so.
func (r *reader) unzip(file io.Reader) (io.Reader, error) {
	if !isGzipped(r.Path) {
		return file, nil
	}
	content, err := gzip.NewReader(file)
	switch {
	case errors.Is(err, io.EOF):
		return strings.NewReader(""), nil
	case errors.Is(err, gzip.ErrHeader):
		return nil, r.problem(0, "if it has been unzipped already, take .gz off its name", "this file is not gzipped")
	}
	return &unzipped{reader: r, content: content}, r.gzipProblem(err)
}

func (r *reader) gzipProblem(err error) error {
	if err == nil || errors.Is(err, io.EOF) {
		return err
	}
	return r.problem(0, "download or compress it again", "this gzipped file is damaged or cut short: %v", err)
}

// unzipped reads a gzipped file. Its errors are problems, so that no parser takes a file that was cut short for a mistake in a row.
type unzipped struct {
	*reader
	content io.Reader
	size    int
}

func (u *unzipped) Read(p []byte) (int, error) {
	n, err := u.content.Read(p)
	if u.size += n; u.size > maxUnzippedYAML && formatOf(u.Path) == formatYAML {
		return 0, u.problem(0, "save it as JSONL, which is streamed", "this YAML file is larger than %d MiB unzipped", maxUnzippedYAML>>20)
	}
	return n, u.gzipProblem(err)
}

func compress(content []byte) []byte {
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	_, _ = writer.Write(content) // a Buffer cannot fail
	_ = writer.Close()
	return zipped.Bytes()
}
