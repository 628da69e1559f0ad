package web

import (
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
)

// caseCard is a case behind a verdict. Diff compares its two outputs, and is nil if there is no earlier one.
type caseCard struct {
	gate.CaseChange
	Href   string
	Causes []causeView
	Diff   *wordDiff
	// IsRanking is set if the outputs are lists of documents, which Causes compare.
	IsRanking bool
}

func newCaseCard(run *eval.Run, c gate.CaseChange, l *listing) caseCard {
	card := caseCard{CaseChange: c, Href: l.itemHref(c.CaseID, -1), Causes: causeViews(run, c, l.anchorHref(c.CaseID, divergenceAnchor))}
	if len(c.OldScores) > 0 {
		card.Diff = diffWords("", c.OldOutput, c.NewOutput).abridged()
	}
	_, after := c.Outputs()
	card.IsRanking = after.Documents == nil && slices.ContainsFunc(card.Causes, func(v causeView) bool { return v.Label == documentsCause })
	return card
}

// cardSection is the first few of the cases that broke, or of those that are out of bounds.
type cardSection struct {
	ID, Heading, Blame string
	Cases              []caseCard
	// More counts the cases that have no card, and Href lists them all.
	More int
	Href string
}

// caseSections is what a page shows of the cases that a report lists.
type caseSections struct {
	Cards []cardSection
	Flaky *flakySection
}

// caseSections lays out the report's cases. v may be nil.
func (v *verdict) caseSections(run *eval.Run, l *listing) (s caseSections) {
	if v == nil {
		return s
	}
	add := func(section cardSection, state string, changes []gate.CaseChange, total int) {
		section.Href = l.showHref(state)
		for _, c := range changes {
			section.Cases = append(section.Cases, newCaseCard(run, c, l.showing(state)))
		}
		if section.More = total - len(changes); total > 0 {
			s.Cards = append(s.Cards, section)
		}
	}
	broke, short := eval.Count(v.BrokenCases, "case")+" broke", eval.Count(v.OutOfBoundsCases, "case")
	aside := v.BrokenBlame
	if v.MayBeChance {
		broke = eval.Count(v.BrokenCases, "case") + " may have broken"
		aside = strings.TrimSpace("Chance could explain this. " + aside)
	}
	if v.BrokenCases > 0 {
		short = eval.Count(v.OutOfBoundsCases, "more case")
	}
	add(cardSection{ID: "broken", Heading: broke, Blame: aside}, stateBroken, v.Broken, v.BrokenCases)
	add(cardSection{ID: "bounds", Heading: short + " out of bounds", Blame: v.OutOfBoundsBlame}, stateOutOfBounds,
		v.OutOfBounds, v.OutOfBoundsCases)
	s.Flaky = v.flakySection(run, l)
	return s
}
