package runfile

import (
	"bytes"
	"io"
	"os"
	"regexp"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Kind is a kind of file that assay writes.
type Kind int

// The kinds of file.
const (
	OtherFile    Kind = iota
	ResultFile        // a run file, report, comparison or calibration
	BaselineFile      // what assay baseline wrote, even if it has been damaged since
)

const (
	resultsKey = `"per_case_results"`
	// maxHeaderSize leaves room for the statistics of 500 tags.
	maxHeaderSize = 16 << 20
)

// DetectKind tells a file's kind by its header, and reads none of its rows. It opens no pipe or device.
func DetectKind(path string) Kind {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return OtherFile
	}
	file, err := os.Open(path)
	if err != nil {
		return OtherFile
	}
	defer file.Close()
	var buffer bytes.Buffer
	text := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	for err == nil && buffer.Len() < maxHeaderSize && !bytes.Contains(buffer.Bytes(), []byte(resultsKey)) {
		_, err = io.CopyN(&buffer, text, int64(buffer.Len())+1<<16)
	}
	head := buffer.Bytes()
	switch {
	case !looksLikeRun(head):
		if bytes.HasPrefix(head, []byte("{\n  \"format\": ")) && gjson.GetBytes(head, "format").Type == gjson.Number {
			return ResultFile
		}
		return OtherFile
	// The second test is for a merge conflict that leaves the brackets unbalanced.
	case gjson.GetBytes(head, "best").IsObject(), bytes.Contains(head, []byte("\n  \"best\": {")):
		return BaselineFile
	}
	return ResultFile
}

// looksLikeRun recognises a run file or baseline that may not parse, by its list of results or else by how it starts.
func looksLikeRun(data []byte) bool {
	const conflict = `(<{7}.*\s*)?`
	start := regexp.MustCompile(`^\s*` + conflict + `\{\s*` + conflict + `"format":\s*\d+,\s*` + conflict + `"run_id"`)
	return bytes.Contains(data, []byte(resultsKey+":")) || start.Match(data)
}
