package rouge

import (
	"regexp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/lazy"
)

// rewrites returns a function that applies substitutions in order. Its arguments are pairs of a pattern and a replacement.
func rewrites(pairs ...string) func(string) string {
	var patterns []func() *regexp.Regexp
	for pair := range slices.Chunk(pairs, 2) {
		patterns = append(patterns, lazy.Regexp(pair[0]))
	}
	return func(s string) string {
		for i, pattern := range patterns {
			s = pattern().ReplaceAllString(s, pairs[2*i+1])
		}
		return s
	}
}

var mtevalSteps = rewrites(
	"[!-&(-+/:-@\\[-`{-~]", " $0 ",
	`(\D)([.,])`, "$1 $2 ",
	`([.,])(\D)`, " $1 $2",
	`(\d)-`, "$1 - ",
)

// mteval puts spaces between tokens as mteval-v13a does, the standard for BLEU.
func mteval(s string) string {
	for _, pair := range [][2]string{{"<skipped>", ""}, {"-\n", ""}, {"&quot;", `"`}, {"&amp;", "&"}, {"&lt;", "<"}, {"&gt;", ">"}} {
		s = strings.ReplaceAll(s, pair[0], pair[1])
	}
	return mtevalSteps(" " + s + " ")
}

var treebankSteps = rewrites(
	`([\s(\[{<])"`, "$1 `` ",
	`"`, " '' ",
	`\.\.\.|--|[;@#$%&?!()\[\]{}<>]`, " $0 ",
	`[:,]\B`, " $0 ",
	`([:,])([\pL_])`, " $1 $2",
	`([^.])\.([\s')\]}>]*)$`, "$1 . $2",
	`([^'])'(\s)`, "$1 '$2",
	`('s|'m|'d|'ll|'re|'ve|n't)(\s)`, " $1$2",
	`\bcannot\b`, "can not",
	`\b(gon|wan)na\b`, "$1 na",
	`\b(gim|lem)me\b`, "$1 me",
	`\bgotta\b`, "got ta",
)

// treebank puts spaces between the tokens of folded text by the Penn Treebank's
// conventions: clitics and punctuation stand alone, and of full stops only the last.
func treebank(s string) string { return treebankSteps(" " + s + " ") }
