package promptfoo

import (
	"cmp"
	"slices"

	"github.com/assay/assay/internal/suite"
	"github.com/assay/assay/internal/yamltree"
)

// isSimulatedUser reports whether a test's provider is promptfoo's simulated user, who talks to the provider under test.
func isSimulatedUser(provider *yamltree.Node) bool {
	return textOf(cmp.Or(provider.Get("id"), provider)) == "promptfoo:simulated-user"
}

// simulateUser prepares a dataset in which every test has a simulated user, for whom the prompts are system prompts.
// It does nothing to any other dataset.
func (c *converter) simulateUser(d *caseFile, rows []row, prompts []prompt) {
	at := slices.IndexFunc(rows, func(r row) bool { return r.user != nil })
	if at < 0 {
		return
	}
	first := rows[at].user
	if slices.ContainsFunc(rows, func(r row) bool { return r.user == nil }) ||
		slices.ContainsFunc(prompts, func(p prompt) bool { return !p.plain }) {
		c.noteOmitted(first.Position, "the simulated user is left out: it is imported only if every test has one, and every prompt is text")
		return
	}
	c.noteDifference(first.Position, "the simulated user has assay's own prompt, and conversation.user names the model that plays it")
	for _, r := range rows {
		config := r.user.Get("config")
		c.noteUnknownKeys(config, "the simulated user's ", "instructions", "maxTurns")
		turns, err := parseNumber(config.Get("maxTurns"), 10)
		if d.userTurns = cmp.Or(d.userTurns, int(min(max(turns, 1), 100))); err != nil || turns != float64(d.userTurns) {
			c.noteOmitted(r.user.Position, "this test's maxTurns is left out: every conversation has at most %d turns", d.userTurns)
		}
		if r.vars.index("initialMessages") >= 0 {
			c.noteOmitted(r.Position, `initialMessages is left out; write those messages as the case's "input"`)
		}
	}
	for i := range prompts {
		p := &prompts[i]
		p.system, p.user, p.plain = new(p.user), "", false
	}
}

// scenario returns what a test tells its simulated user.
func (c *converter) scenario(r row, vars map[string]any) string {
	text, err := render(cmp.Or(textOf(r.user.Get("config").Get("instructions")), "{{ instructions }}"), vars)
	if err != nil || text == "" {
		c.fail(r.Position, `set the variable "instructions", or the provider's config.instructions`,
			"this test has no instructions for its simulated user")
	}
	return text
}

// userSettings returns the suite's conversation. promptfoo's own service plays its user, so we pick a model that the config has a key for.
func (c *converter) userSettings(d *caseFile, underTest provider) object {
	model := cmp.Or(c.judgeModel, underTest.model, suite.DefaultJudge)
	return object{{"max_turns", d.userTurns}, {"user", object{{"model", model}}}}
}
