package notify

import (
	"errors"
	"fmt"
	"os"
)

// maxSummaryBytes is the size at which GitHub drops a step's whole summary.
const maxSummaryBytes = 1 << 20

// SetOutputs sets the step's outputs. Outside Actions it does nothing. An empty
// verdict, as of a run that was never gated, is left unset.
func (g GitHub) SetOutputs(passed bool, verdict string) error {
	text := fmt.Sprintf("passed=%t\n", passed)
	if verdict != "" {
		text += fmt.Sprintf("verdict=%s\n", verdict)
	}
	return appendTo(g.Getenv("GITHUB_OUTPUT"), text)
}

// AppendSummary adds Markdown to the job summary. Outside Actions it does nothing.
func (g GitHub) AppendSummary(markdown string) error {
	path := g.Getenv("GITHUB_STEP_SUMMARY")
	if info, err := os.Stat(path); err == nil && info.Size()+int64(len(markdown)) >= maxSummaryBytes {
		return errors.New("this step's summary is full")
	}
	return appendTo(path, markdown+"\n")
}

func appendTo(path, text string) error {
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
