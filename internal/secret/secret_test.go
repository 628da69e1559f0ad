package secret

import "testing"

func TestWhatIsHiddenWhere(t *testing.T) {
	t.Setenv("GATEWAY_TOKEN", "tok/31+41&59\n")
	t.Setenv("TEAM", "search-quality")
	var s Set
	if got, err := s.Expand("${TEAM} $TEAM ${GATEWAY_TOKEN}"); got != "search-quality $TEAM tok/31+41&59\n" || err != nil {
		t.Errorf("expanded to %q, %v", got, err)
	}
	if _, err := s.Expand("${NO_SUCH_VARIABLE}"); err == nil {
		t.Error("an unset variable gave no error")
	}
	s.Add("Authorization", "Bearer abcdefgh")
	s.Add("X-Api-Key", "abcdefgh-longer")
	s.AddCredential("none")
	for text, want := range map[string][2]string{
		`tok/31+41&59 tok\/31+41&59 tok%2F31%2B41%2659 tok/31+41\u002659`: {"[hidden] [hidden] [hidden] [hidden]", "[hidden] [hidden] [hidden] [hidden]"},
		"abcdefgh abcdefgh-longer":                                        {"[hidden] [hidden]", "[hidden] [hidden]"},
		"none for search-quality":                                         {"none for search-quality", "none for [hidden]"},
	} {
		if got := [2]string{s.Output(text), s.Message(text)}; got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
