package rouge

import (
	"regexp"
	"strings"
	"sync"
)

// rewrite is one step of a tokenizer that is defined by substitutions.
type rewrite struct {
	pattern *regexp.Regexp
	with    string
}

// rewrites compiles pairs of a pattern and its replacement on first use.
func rewrites(pairs ...string) func() []rewrite {
	return sync.OnceValue(func() (steps []rewrite) {
		for i := 0; i < len(pairs); i += 2 {
			steps = append(steps, rewrite{regexp.MustCompile(pairs[i]), pairs[i+1]})
		}
		return steps
	})
}

func apply(steps []rewrite, s string) string {
	for _, step := range steps {
		s = step.pattern.ReplaceAllString(s, step.with)
	}
	return s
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
	return apply(mtevalSteps(), " "+s+" ")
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
func treebank(s string) string { return apply(treebankSteps(), " "+s+" ") }
