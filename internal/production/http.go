package production

import (
	"encoding/json"
	"errors"
	"net/http"

	"github.com/assay/assay/internal/event"
)

// httpError is an error with the HTTP status to answer it with.
type httpError struct {
	status  int
	message string
}

func (e httpError) Error() string { return e.message }

// badRequest marks an error as the client's. It returns nil for nil.
func badRequest(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, event.ErrTooLarge):
		return httpError{http.StatusRequestEntityTooLarge, err.Error()}
	}
	return httpError{http.StatusBadRequest, err.Error()}
}

// statusFor returns the status to answer an error with, and sets Retry-After if a retry may succeed. An error with
// no status of its own comes from the store, and gets 503.
func statusFor(w http.ResponseWriter, err error) int {
	status := http.StatusServiceUnavailable
	if e, ok := errors.AsType[httpError](err); ok {
		status = e.status
	}
	if status == http.StatusServiceUnavailable || status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "2")
	}
	return status
}

// WriteError answers with an error in the API's format.
func WriteError(w http.ResponseWriter, status int, message string) {
	writeJSON(w, status, map[string]string{"error": message})
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // A client that has gone needs no answer.
}
