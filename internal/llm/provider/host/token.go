package host

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/secret"
	"github.com/assay/assay/internal/subprocess"
)

const (
	// credentialTimeout bounds the wait for a token or for a cloud's credentials.
	credentialTimeout = 30 * time.Second
	// tokenTTL is how long a token is used before it is fetched again. The clouds' libraries keep their own for longer.
	tokenTTL = 2 * time.Minute
)

// tokenSource gets a bearer token. Its error is a problem.Problem.
type tokenSource func(ctx context.Context) (string, error)

// useTokens authenticates with tokens from a source. It gets the first one now,
// so that a missing login is found before any call is paid for.
func (h *Host) useTokens(source tokenSource) error {
	b := &bearerTransport{next: h.Transport, source: source, secrets: &h.Secrets}
	h.Transport = b
	_, err := b.token(context.Background(), "")
	return err
}

// bearerTransport is a transport that adds a token which expires.
type bearerTransport struct {
	next    http.RoundTripper
	source  tokenSource
	secrets *secret.Set

	mu      sync.Mutex
	current string
	fetched time.Time
}

// token returns the current token, or a new one if that is old or is the one that was rejected.
func (b *bearerTransport) token(ctx context.Context, rejected string) (string, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.current != rejected && time.Since(b.fetched) < tokenTTL {
		return b.current, nil
	}
	ctx, cancel := context.WithTimeout(ctx, credentialTimeout)
	defer cancel()
	token, err := b.source(ctx)
	// A source that fails for a moment need not end the run, while the server still takes the last token.
	if err != nil && b.current == rejected {
		return "", err
	}
	if b.fetched = time.Now(); err == nil {
		b.secrets.AddToken(token)
		b.current = token
	}
	return b.current, nil
}

// RoundTrip sends the request, and once more with a new token if the server rejects the one it had.
func (b *bearerTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	token, err := b.token(request.Context(), "")
	if err != nil {
		return nil, err
	}
	response, err := b.send(request, token)
	if err != nil || response.StatusCode != http.StatusUnauthorized && response.StatusCode != http.StatusForbidden {
		return response, err
	}
	fresh, err := b.token(request.Context(), token)
	if err == nil && fresh == token {
		return response, nil
	}
	response.Body.Close()
	if err != nil {
		return nil, err
	}
	return b.send(request, fresh)
}

func (b *bearerTransport) send(request *http.Request, token string) (_ *http.Response, err error) {
	request = request.Clone(request.Context())
	if request.Body, err = request.GetBody(); err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	return b.next.RoundTrip(request)
}

// useTokenCommand authenticates with what the provider's token_command prints.
func (h *Host) useTokenCommand() error {
	e := h.endpoint
	args := slices.Clone(e.TokenCommand)
	for i := range args {
		var err error
		if args[i], err = h.Secrets.Expand(args[i]); err != nil {
			return h.inSetting("token_command", err)
		}
	}
	invalid := func(cause, fix string) error {
		return problem.New(fmt.Sprintf("token_command of provider %q %s", e.ProviderName, cause), fix)
	}
	return h.useTokens(func(ctx context.Context) (string, error) {
		program, err := subprocess.FindProgram(args[0], e.Dir)
		if err != nil {
			return "", invalid(fmt.Sprintf("cannot run %q from %s", e.TokenCommand[0], e.Dir),
				"list each word, as in [gcloud, auth, print-access-token]; a script beside the suite starts with ./ and must be executable")
		}
		command := subprocess.Command{Args: append([]string{program}, args[1:]...), Dir: e.Dir}
		printed, _, err := subprocess.Run(ctx, command, "", credentialTimeout)
		if err != nil {
			var inherited subprocess.Secrets
			_, _ = inherited.Environment(nil) // It can fail only on a suite's env.
			return "", invalid("failed: "+inherited.MaskMessage(err.Error()), "run it yourself to see why; it may need you to log in")
		}
		// What it printed stays out of the message: it may hold the token.
		token := strings.TrimPrefix(strings.TrimSpace(string(printed)), "Bearer ")
		if token == "" || strings.ContainsFunc(token, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }) {
			return "", invalid("did not print a token, or printed other text too",
				"make it print the token on stdout, and anything else on stderr")
		}
		return token, nil
	})
}
