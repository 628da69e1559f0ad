package web

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func bracketed(segments []segment) (text string) {
	for _, s := range segments {
		if s.Changed {
			s.Text = "[" + s.Text + "]"
		}
		text += s.Text
	}
	return text
}

func TestDiffWords(t *testing.T) {
	t.Parallel()
	plainText := strings.NewReplacer("[", "", "]", "").Replace
	for name, want := range map[string][2]string{
		"whole words":       {"Refunds take [14] days.", "Refunds take [140] days."},
		"an addition":       {"Yes.", "Yes[, of course]."},
		"Korean":            {"환불은 [가]능합니다", "환불은 [불]능합니다"},
		"Japanese":          {"電車は[朝]出発する", "電車は[夜]出発する"},
		"a combining mark":  {"a [cafe] here", "a [cafe\u0301] here"},
		"white space":       {"one two", "one [ ]two"},
		"from nothing":      {"", "[something]"},
		"nothing different": {"same", "same"},
	} {
		d := diffWords("", plainText(want[0]), plainText(want[1]))
		if got := [2]string{bracketed(d.Before), bracketed(d.After)}; got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestADiffLosesNoText(t *testing.T) {
	t.Parallel()
	text := rapid.SliceOf(rapid.SampledFrom([]string{"a", "bc", " ", "\n", "한", "글", "\u0301", "👍", "."}))
	rapid.Check(t, func(t *rapid.T) {
		before, after := strings.Join(text.Draw(t, "before"), ""), strings.Join(text.Draw(t, "after"), "")
		d, whole := diffWords("", before, after), strings.NewReplacer("[", "", "]", "").Replace
		if whole(bracketed(d.Before)) != before || whole(bracketed(d.After)) != after {
			t.Fatalf("got %q and %q", bracketed(d.Before), bracketed(d.After))
		}
	})
}

func TestAnAbridgedDiffKeepsAChangeThatComesLate(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("같은 말 ", 500)
	got := bracketed(diffWords("", long+"yes "+long, long+"no "+long).abridged().After)
	if !strings.Contains(got, "[no]") || len([]rune(got)) > 200 {
		t.Errorf("got %q", got)
	}
}
