package secret

import (
	"cmp"
	"strings"
	"testing"
)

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
		`tok/31+41&59 tok\/31+41&59 tok%2F31%2B41%2659 tok/31+41\u002659`: {
			"[hidden] [hidden] [hidden] [hidden]", "[hidden] [hidden] [hidden] [hidden]",
		},
		"abcdefgh abcdefgh-longer": {"[hidden] [hidden]", "[hidden] [hidden]"},
		"none for search-quality":  {"none for search-quality", "none for [hidden]"},
	} {
		if got := [2]string{s.MaskOutput(text), s.MaskMessage(text)}; got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestCredentialsInVariables(t *testing.T) {
	for _, row := range []struct{ name, value, alone string }{
		{"GITHUB_PAT", "ghp_16C7e42F292c6912", ""},
		{"DB_PASS", "correcthorse", ""},
		{"PGPASSWORD", "correcthorse", ""},
		{"MYSQL_PWD", "correcthorse", ""},
		{"stripeApiKey2", "correcthorse", ""},
		{"SERVICE_KEY", "front-door-code", ""},
		{"AWS_SECRET_ACCESS_KEY", "/JalrXUtnFEMI/K7MDENG+bPx", ""},
		{"SLACK_WEBHOOK_URL", "http://127.0.0.1:9/services/T01/B02/x9Yz81Kq0w", "x9Yz81Kq0w"},
		{"ALERTS", "https://hooks.slack.com/services/T01/B02/x9Yz81Kq0w", "x9Yz81Kq0w"},
		{"ASSAY_STORE", "postgres://assay:p%40ss%2Fword9@db/assay", "p@ss/word9"},
		{"ASSAY_STORE", "postgres://assay:p@ss/wo#rd9@db/assay", "p@ss/wo#rd9"},
		{"ASSAY_STORE", `host=db password='it\'s mine 9' user=assay`, "it's mine 9"},
		{"CACHE", "redis://:correcthorse@cache:6379/0", "correcthorse"},
		{"NODES", "amqp://a:firsthorse@one,amqp://b:correcthorse@two", "correcthorse"},
		{"UPSTREAM", "https://me:pw@host/a", "Basic bWU6cHc="},
		{"SENTRY_DSN", "https://4f3a9c0b77d1@o1.ingest.example/2", "4f3a9c0b77d1"},
		{"ORDERS", "shop:correcthorse@tcp(db:3306)/shop", "correcthorse"},
		{"ORDERS", "jdbc:postgresql://db/shop?user=shop&password=correct%26horse&ssl=true", "correct&horse"},
		{"ORDERS", "Server=db;User Id=shop;Pwd=correct horse&9;Encrypt=true", "correct horse&9"},
		{"BLOBS", "AccountName=shop;AccountKey=Zm9v+YmFy/YmF6==;EndpointSuffix=example", "Zm9v+YmFy/YmF6=="},
		{"SETTINGS", `{"db": {"user": "shop", "password": "correct\"horse"}}`, `correct"horse`},
		{"OPENAI_CUSTOM_HEADERS", "X-Team: search\nX-Gate: g4te-77aa-01", "g4te-77aa-01"},
		{"OTEL_EXPORTER_OTLP_HEADERS", "a=b,Authorization=Bearer%20correcthorse", "correcthorse"},
		{"UPSTREAM_AUTH", "Basic bWU6Y29ycmVjdGhvcnNl", "correcthorse"},
	} {
		var s Set
		s.AddVariable(row.name, row.value)
		alone := cmp.Or(row.alone, row.value)
		if whole, part := s.MaskMessage(row.value), s.MaskOutput("("+alone+")"); whole != Mask || part != "("+Mask+")" {
			t.Errorf("%s=%s: an error shows %q, and an output %q", row.name, row.value, whole, part)
		}
	}
}

func TestOrdinaryValuesStayInOutputs(t *testing.T) {
	for _, entry := range []string{
		"SORT_KEY=shipping", "SORT_KEY=order_placed_at_utc", "PRIMARY_KEY=customer_id", "ROUTING_KEY=orderCreated", "MONKEY=capuchin",
		"LABEL_KEY=доставка", "ANSWER_KEY=the capital of France", "DAY_KEY=2026-03-02",
		"PATH=/usr/local/bin:/usr/bin", "PWD=/no/such/folder",
		"BYPASS_CACHE=true", "BYPASS=everything", "MAX_TOKENS=1000", "TOKEN_BUDGET=10000000",
		"EOS_TOKEN=<|endoftext|>", "PASS_RATE=0.95000000",
		"AUTH_MODE=password", "AUTH_URL=https://login.example.com/oauth2", "DOCS=https://example.com:8443/@team?key=shipping&page=2",
		"REPO=ssh://git@example.com/shop.git", "DB_PASSWORD=postgres", "GOOGLE_APPLICATION_CREDENTIALS=" + t.TempDir(),
		"GIT_AUTHOR_NAME=Ada Lovelace", "COMMIT_MESSAGE=fix token: expiration", "MAIL=mailto:ada@example.com",
	} {
		var s Set
		name, value, _ := strings.Cut(entry, "=")
		if s.AddVariable(name, value); s.MaskOutput(value) != value {
			t.Errorf("%s: an output shows %q", entry, s.MaskOutput(value))
		}
	}
	var s Set
	s.AddVariable("DATABASE_URL", "postgres://shipping:shipping@db/shipping")
	s.AddVariable("OPENAI_CUSTOM_HEADERS", "X-Team: search-quality")
	s.AddVariable("DB_PASS", "hunter2")
	const text = "shipping search-quality hunter2"
	if output, message := s.MaskOutput(text), s.MaskMessage(text); output != text || message != "[hidden] [hidden] [hidden]" {
		t.Errorf("an output shows %q, and an error %q", output, message)
	}
}

func TestEveryEscapeIsFound(t *testing.T) {
	var s Set
	s.AddCredential("a'b\"c\\d é😀/<\nz%")
	for how, text := range map[string]string{
		"json.dumps":   `a'b\"c\\d \u00e9\ud83d\ude00/<\nz%`,
		"Go's JSON":    `a'b\"c\\d é😀/\u003c\nz%`,
		"repr":         `a\'b"c\\d é😀/<\nz%`,
		"ascii":        `a\'b"c\\d \xe9\U0001f600/<\nz%`,
		"bytes":        `a\'b"c\\d \xc3\xa9\xf0\x9f\x98\x80/<\nz%`,
		"repr of JSON": `a\'b\\"c\\\\d \\u00e9\\ud83d\\ude00/<\\nz%`,
		"quote":        `a%27b%22c%5Cd%20%C3%A9%F0%9F%98%80/%3C%0Az%25`,
		"a form":       `a'b%22c%5cd+%c3%a9%f0%9f%98%80%2f%3c%0az%25`,
		"HTML":         "a&#x27;b&quot;c\\d é😀/&lt;\nz%",
	} {
		if got := s.MaskOutput(text); got != Mask {
			t.Errorf("%s: got %q", how, got)
		}
	}
}

func TestAKeyThatWasCutShortIsHiddenInErrors(t *testing.T) {
	var s Set
	s.AddVariable("SIGNING_KEY", "-----BEGIN KEY-----\nMIIEvQIBADANBgkq\nhkiG9w0BAQEFAASC\n-----END KEY-----")
	if got := s.MaskMessage(`'-----BEGIN KEY-----\nMIIEvQIBADANBgkq\nhkiG9w0BAQEFAASC\n-----END ...`); strings.Contains(got, "BA") {
		t.Errorf("got %q", got)
	}
}
