package template

import (
	"flag"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

var (
	generatedSeed  = flag.Uint64("templates.seed", 1, "the seed of the generated templates")
	generatedCount = flag.Int("templates.count", 1500, "how many templates to generate")
)

// grammar gives the forms of each $Symbol, with " ¦ " between them. Those before " ‖ " end the recursion.
// Operands come with and without brackets, which tests precedence and also makes some expressions ill-typed.
var grammar = map[string]string{
	"Small": `0 ¦ 1 ¦ 2 ¦ 3 ¦ 5 ¦ 8 ¦ 13 ¦ -1 ¦ -2 ¦ -6 ¦ count ¦ debt`,
	"Flag":  `true ¦ false`,
	"Number": `$Small ¦ $Small ¦ 0.5 ¦ 2.5 ¦ -1.5 ¦ 2.675 ¦ 0.1 ¦ 1e16 ¦ 1.5e-7 ¦ 1234567.891 ¦ 1000 ¦ 0.0 ¦ ratio ¦ big ¦ ` +
		`ok ‖ $Number $Op $Number ¦ ($Number $Op $Number) ¦ ($Number) ** $Small ¦ ($Number)|abs ** 0.3 ¦ -$Number ¦ ` +
		`$Number|round($Small) ¦ ($Number)|round ¦ ($Number)|round($Small, 'ceil') ¦ ($Number)|round($Small, 'floor') ¦ ` +
		`($Any)|int ¦ ($Any)|float ¦ price * $Number ¦ $Text|length ¦ $Text|wordcount ¦ ($Text).find($Part, $Small) ¦ ` +
		`($Text).rfind($Part, $Small, $Small) ¦ ($Text).count($Part) ¦ $Numbers|sum ¦ $Numbers|max ¦ ($Numbers)[$Small] ¦ ` +
		`($Number if $Test else $Number)`,
	"Op":   `+ ¦ - ¦ * ¦ / ¦ // ¦ %`,
	"Part": `'a' ¦ ' ' ¦ ',' ¦ '' ¦ 'e' ¦ '울' ¦ 'o ' ¦ '-' ¦ '\n'`,
	"Text": `name ¦ city ¦ csv ¦ german ¦ lines ¦ padded ¦ sentence ¦ html ¦ blank ¦ numeral ¦ '-1_0.50' ¦ '👩‍👧 é' ¦ ` +
		`"ﬁ Σ'Σ ŉa" ¦ $Part ‖ $Text ~ $Any ¦ ($Text + $Text) ¦ ($Text * $Small) ¦ ($Text)[$Slice] ¦ ($Text)[$Small] ¦ ` +
		`$Text|$TextFilter ¦ ($Text)|$TextFilter ¦ ($Any)|$TextFilter ¦ ($Text).$TextMethod ¦ ($Text).$TextMethod ¦ ` +
		`($List)|list|join($Part) ¦ ($Part).join($Texts) ¦ $Texts|first ¦ ('%$Percent' % ($Number)) ¦ ` +
		`'%$Percent|%$Percent'|format($Any, $Number) ¦ '{:$Spec}'.format($Number) ¦ '{0:$Spec}'.format($Any) ¦ ` +
		`($Text if $Test else $Text) ¦ ($Text or $Text) ¦ ($Number)|filesizeformat($Flag)`,
	"TextFilter": `upper ¦ lower ¦ title ¦ capitalize ¦ trim ¦ trim($Part) ¦ string ¦ center($Small) ¦ replace($Part, $Part) ¦ ` +
		`replace($Part, $Part, $Small) ¦ string|reverse ¦ truncate($Small, $Flag, $Part, 1) ¦ truncate(12) ¦ ` +
		`indent($Small, $Flag, $Flag) ¦ wordwrap($Small, $Flag, none, $Flag) ¦ wordwrap(20) ¦ e ¦ safe ¦ striptags ¦ urlencode ¦ ` +
		`urlize ¦ default('d', true)`,
	"TextMethod": `upper() ¦ lower() ¦ title() ¦ capitalize() ¦ swapcase() ¦ casefold() ¦ strip() ¦ lstrip($Part) ¦ rstrip() ¦ ` +
		`zfill($Small) ¦ center($Small, '*') ¦ ljust($Small) ¦ rjust($Small) ¦ replace($Part, $Part) ¦ expandtabs($Small) ¦ ` +
		`removesuffix($Part)`,
	"Slice":     `$Small: ¦ :$Small ¦ $Small:$Small ¦ ::$Small ¦ $Small:$Small:$Small ¦ $Small::-1`,
	"Percent":   `$PadFlag$Width$Precision$Verb`,
	"PadFlag":   ` ¦  ¦ - ¦ 0 ¦ + ¦ # ¦ +0 ¦   ¦ #0`,
	"Width":     ` ¦  ¦ 1 ¦ 8 ¦ 13`,
	"Precision": ` ¦  ¦ .0 ¦ .1 ¦ .3 ¦ .17`,
	"Verb":      `s ¦ d ¦ f ¦ f ¦ e ¦ g ¦ G ¦ x ¦ o ¦ r`,
	"Spec":      `$Align$PadFlag$Width$Grouping$Precision$SpecVerb`,
	"Align":     ` ¦  ¦  ¦ < ¦ > ¦ ^ ¦ *^ ¦ 0= ¦ é>`,
	"Grouping":  ` ¦  ¦ , ¦ _`,
	"SpecVerb":  ` ¦  ¦ s ¦ d ¦ f ¦ f ¦ e ¦ g ¦ % ¦ X ¦ b ¦ n`,
	"Numbers": `numbers ¦ empty ¦ matrix[1] ¦ range($Small, $Small)|list ‖ [$Number, $Number, $Number] ¦ ($Numbers + $Numbers) ¦ ` +
		`($Numbers)[$Slice] ¦ $Numbers|$ListFilter|list ¦ $Numbers|select('$Order', $Number)|list ¦ $Numbers|reject('odd')|list ¦ ` +
		`$Texts|map('length')|list ¦ users|map(attribute='age')|list`,
	"Texts": `words ¦ meta.tags ¦ meta|list ‖ [$Text, $Text] ¦ ($Text).split() ¦ ($Text).split($Part, $Small) ¦ ` +
		`($Text).rsplit(none, $Small) ¦ ($Text).rsplit($Part, $Small) ¦ ($Text).splitlines($Flag) ¦ ($Text).rpartition($Part) ¦ ` +
		`$Text|list ¦ $Texts|$ListFilter|list ¦ $Texts|map('title')|list ¦ ($Texts)[$Slice]`,
	"ListFilter": `sort ¦ sort($Flag, $Flag) ¦ unique ¦ unique(true) ¦ reverse ¦ select`,
	"List": `mixed ¦ matrix ‖ $Numbers ¦ $Texts ¦ [$Any, $Any] ¦ ($Any, $Any) ¦ $Texts|batch($Small, $Any)|list ¦ ` +
		`$Numbers|slice($Small)|list ¦ {$Text: $Any, 'k': $Any}|dictsort ¦ $Texts|groupby(0)`,
	"Order": `< ¦ <= ¦ > ¦ >= ¦ == ¦ !=`,
	"Test": `$Flag ‖ $Number $Order $Number ¦ $Number $Order $Number $Order $Number ¦ $Text $Order $Text ¦ $List $Order $List ¦ ` +
		`$Any == $Any ¦ $Part in $Text ¦ $Any not in $List ¦ not $Any ¦ $Test and $Test ¦ ($Test or $Any) ¦ (($Any) is $Type) ¦ ` +
		`($Text).$Predicate`,
	"Type": `string ¦ number ¦ integer ¦ float ¦ sequence ¦ iterable ¦ mapping ¦ boolean ¦ none ¦ lower ¦ upper ¦ odd ¦ ` +
		`divisibleby($Small)`,
	"Predicate": `isalpha() ¦ isdigit() ¦ isalnum() ¦ isspace() ¦ islower() ¦ isupper() ¦ istitle() ¦ isprintable() ¦ ` +
		`startswith($Part, $Small) ¦ endswith($Part)`,
	"Any": `none ¦ meta ¦ $Small ¦ $Part ‖ $Number ¦ $Number ¦ $Text ¦ $Text ¦ $List ¦ $Test ¦ {'b': $Any, 'a': $Any}`,

	"Trim":  ` ¦  ¦ -`,
	"Space": ` ¦   ¦ ↵ ¦ a ↵ ¦ ↵ b`,
	"Local": `v ¦ w ¦ zero`,
	"Block": `$Space{{$Trim $Local|default('?') $Trim}}$Space ¦ {#$Trim c $Trim#}$Space ¦ ` +
		`{%$Trim set $Local = $Small $Trim%} ‖ $Block$Block ¦ $Block$Block$Block ¦ ` +
		`{%$Trim if $Local $Trim%}$Block{%$Trim else $Trim%}$Block{% endif %} ¦ ` +
		`{% for $Local in $Numbers if $Local != 2 $Trim%}{{ loop.revindex }}$Block{% else %}$Block{%$Trim endfor %} ¦ ` +
		`{% with $Local = $Local %}$Block{% endwith %} ¦ {% set $Local %}$Block{% endset %} ¦ ` +
		`{% filter upper %}$Block{% endfilter %} ¦ {% macro m($Local=$Small) %}$Block{% endmacro %}$Block{{ m() }}`,
	"Template": ` ‖ {{ $Number }} ¦ {{ $Text }} ¦ {{ $Text }} ¦ {{ $List }} ¦ {{ $Test }} ¦ $Block$Block`,
}

var symbolPattern = regexp.MustCompile(`\$[A-Z][A-Za-z]*`)

func generate(random *rand.Rand, symbol string, depth int) string {
	forms, deeper, recursive := strings.Cut(grammar[symbol], " ‖ ")
	if recursive && depth > 0 && (forms == "" || random.IntN(depth+2) > 0) {
		forms = deeper
	}
	choices := strings.Split(forms, " ¦ ")
	return symbolPattern.ReplaceAllStringFunc(choices[random.IntN(len(choices))], func(inner string) string {
		return generate(random, inner[1:], depth-1)
	})
}

func TestGeneratedTemplatesAgreeWithJinja2(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(*generatedSeed, 0))
	templates := make([]string, *generatedCount)
	for i := range templates {
		templates[i] = strings.ReplaceAll(generate(random, "Template", 2+i%3), "↵", "\n")
	}
	ours, theirs := renderBoth(t, templates)
	var same, refused int
	for i, text := range templates {
		switch {
		case ours[i].Error != "" && theirs[i].Error == "":
			refused++
			t.Logf("refused: %s\n%s", text, ours[i].Error)
		case !agree(ours[i], theirs[i]):
			t.Errorf("%s\n assay: %q\nJinja2: %q", text, ours[i], theirs[i])
		case ours[i].Error == "":
			same++
		}
	}
	t.Logf("of %d templates, %d have the same text and %d are refused by assay alone", len(templates), same, refused)
	if same < len(templates)*2/3 || refused > len(templates)/20 {
		t.Error("too few templates were rendered for their agreement to mean much")
	}
}
