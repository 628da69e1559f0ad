package eval

// Details is what a metric tells a case's page, beyond its reason. No score depends on it, and a baseline does not keep it.
type Details struct {
	// Relevant holds the ids of the case's relevant documents, the highest grade first.
	Relevant []string `json:"relevant,omitempty"`
	// Fields holds the case's own fields that a judge's rubric read, so that a person who labels the output can be shown them.
	Fields map[string]any `json:"fields,omitempty"`
	// TurnChecks holds the checks of a conversation's turns that were run.
	TurnChecks []TurnCheck `json:"turn_checks,omitempty"`
}

// TurnCheck is the result of one check of one turn.
type TurnCheck struct {
	// Turn is as in Step.
	Turn   int    `json:"turn"`
	Name   string `json:"name"`
	Status Status `json:"status"`
	Passed bool   `json:"passed"`
	// Reason is empty for a check that passed.
	Reason string `json:"reason,omitempty"`
}
